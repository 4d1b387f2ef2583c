collsight_plugin(nccl-tuner-collsight exports.map SOURCES plugin.cpp rulebook.cpp USES collsight::rules collsight::writer)
