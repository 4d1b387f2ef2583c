// Numbers that a seed fixes on every machine. The standard leaves its distributions' results to each library.
#pragma once

#include <cmath>
#include <random>
#include <vector>

namespace collsight::trials {

class SeededRandom {
 public:
  explicit SeededRandom(std::uint64_t seed) : random_(seed) {}

  int between(int least, int most) {
    return least + static_cast<int>(random_() % static_cast<unsigned>(most - least + 1));
  }
  double fraction() { return std::ldexp(static_cast<double>(random_() >> 11U), -53); }
  double log_uniform(double least, double most) { return least * std::pow(most / least, fraction()); }
  bool one_in(int count) { return between(1, count) == 1; }
  template <class Value>
  Value one_of(std::initializer_list<Value> values) {
    return values.begin()[between(0, static_cast<int>(values.size()) - 1)];
  }
  /// Keeps shuffled values shuffled.
  template <class Value>
  void insert(std::vector<Value>& values, Value value) {
    values.push_back(std::move(value));
    std::swap(values.back(),
              values[static_cast<std::size_t>(between(0, static_cast<int>(values.size()) - 1))]);
  }

 private:
  std::mt19937_64 random_;
};

}  // namespace collsight::trials
