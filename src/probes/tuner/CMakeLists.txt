collsight_plugin(nccl-tuner-collsight exports.map SOURCES plugin.cpp loaded_rules.cpp USES collsight::rules collsight::writer)
