collsight_program(predict_accuracy tools SOURCES predict_accuracy.cpp USES collsight::predict)
