#include "output/diagnosis_json.hpp"
