// The results of top_k and of knn_i8, and their check.
#pragma once

#include "bench/problem.hpp"

namespace bench {

// As in kernels/data.cl.
enum class Order : cl_uint { largest_float, largest_int, smallest_int };

struct Scores {
  cl::Buffer buffer;
  cl_ulong offset = 0, rows = 0, columns = 0;
  Order order = Order::largest_float;
};

// [rows][k] values and ids.
struct Ranking {
  Ranking(Device& device, std::size_t row_count, std::size_t slots)
      : rows(row_count), k(slots), values(device.allocate(rows, k * 4)), ids(device.allocate(rows, k * 4)) {}

  std::vector<Port> ports() const { return {{values, 0, rows * k * 4}, {ids, 0, rows * k * 4}}; }

  // Rows from `first_row` on are right if their slots hold true scores in order, and only k - 1 scores beat the last.
  bool ranks(const Device& device, const Scores& scores, std::size_t first_row) const {
    const auto tally = [&](const char* kernel, std::size_t count) {
      return device.tally(kernel, count, scores.buffer, scores.offset, scores.columns, values, ids,
                          cl_ulong{first_row * k}, cl_ulong{k}, scores.order);
    };
    return tally("tally_slots", scores.rows * k) == scores.rows * k &&
           tally("tally_better", scores.rows * scores.columns) == scores.rows * (k - 1);
  }

  std::size_t rows, k;
  cl::Buffer values, ids;
};

}  // namespace bench
