#include "worker/backends/mpi/mpi_numbers.hpp"

#include <array>

#include "worker/backends/mpi/mpi_backend.hpp"
#include "worker/numbers.hpp"

namespace collsight::bench {
namespace {

template <class Number, Reduction kReduction>
// NOLINTNEXTLINE(readability-non-const-parameter): MPI dictates the signature.
void reduce_small_floats(void* in, void* in_out, int* count, MPI_Datatype* /*type*/) {
  const auto* others = static_cast<const Number*>(in);
  auto* results = static_cast<Number*>(in_out);
  for (int at = 0; at < *count; ++at)
    results[at] =
        Number(reduce_two(kReduction, static_cast<double>(others[at]), static_cast<double>(results[at])));
}

template <Reduction kReduction>
MPI_Op own_or(MPI_Op built_in, DataType type) {
  return with_number_type(type, [built_in]<class Number>(Number) {
    if constexpr (std::is_class_v<Number>) {
      static MPI_Op own = MPI_OP_NULL;
      if (own == MPI_OP_NULL)
        check_mpi(MPI_Op_create(reduce_small_floats<Number, kReduction>, 1, &own), "MPI_Op_create");
      return own;
    }
    return built_in;
  });
}

}  // namespace

MPI_Datatype mpi_type(DataType type) {
  // In the order of `DataType`.
  const std::array types{MPI_INT8_T,   MPI_UINT8_T, MPI_INT32_T, MPI_UINT32_T, MPI_INT64_T, MPI_UINT64_T,
                         MPI_UINT16_T, MPI_FLOAT,   MPI_DOUBLE,  MPI_UINT16_T, MPI_UINT8_T, MPI_UINT8_T};
  return types.at(static_cast<std::size_t>(type));
}

MPI_Op mpi_reduction(DataType type, Reduction reduction) {
  if (reduction == Reduction::prod) return own_or<Reduction::prod>(MPI_PROD, type);
  if (reduction == Reduction::max) return own_or<Reduction::max>(MPI_MAX, type);
  if (reduction == Reduction::min) return own_or<Reduction::min>(MPI_MIN, type);
  return own_or<Reduction::sum>(MPI_SUM, type);
}

bool premultiply(const Call& call, int rank, int ranks, std::span<const std::byte> input,
                 std::vector<std::byte>& scaled) {
  const bool averages = call.reduction == Reduction::avg && !is_whole(call.type);
  if (!averages && call.reduction != Reduction::mulsum) return false;
  const double factor = averages ? rounded_to(call.type, 1.0 / ranks) : premultiplier(rank);
  scaled.resize(input.size());
  with_number_type(call.type, [&]<class Number>(Number) {
    const auto* from = reinterpret_cast<const Number*>(input.data());
    std::transform(from, from + input.size() / sizeof(Number), reinterpret_cast<Number*>(scaled.data()),
                   [factor](Number value) {
                     // Calls in place feed on their own results, which soon overflow.
                     using Wide = std::conditional_t<std::is_integral_v<Number>, std::uint64_t, double>;
                     return static_cast<Number>(static_cast<Wide>(value) * static_cast<Wide>(factor));
                   });
  });
  return true;
}

void divide_sum(const Call& call, int ranks, std::span<std::byte> sum) {
  if (call.reduction != Reduction::avg) return;
  with_number_type(call.type, [&]<class Number>(Number) {
    if constexpr (std::is_integral_v<Number>) {
      for (Number& value : std::span(reinterpret_cast<Number*>(sum.data()), sum.size() / sizeof(Number)))
        value = static_cast<Number>(value / static_cast<decltype(+value)>(ranks));
    }
  });
}

}  // namespace collsight::bench
