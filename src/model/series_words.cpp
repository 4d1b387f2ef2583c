#include "model/series_words.hpp"

#include "base/text.hpp"

namespace collsight {

std::string choice_words(const Series& series) {
  std::vector<std::string> words{name_if_known(series.algorithm), name_if_known(series.protocol),
                                 series.channels ? counted(*series.channels, "channel") : ""};
  std::erase(words, "");
  return joined(words, ", ");
}

}  // namespace collsight
