collsight_folder(trials USES collsight::diagnose collsight::worker collsight::writer)
foreach(module worker progress trial torch_loop pytorch_job transformers_job jax_job)
  collsight_file(jobs/${module}.py libexec/collsight-jobs/${module}.py)
endforeach()
