// Calls that reach every program of every operation, on a mock device.
#pragma once

#include <algorithm>

#include "mock/jobs.hpp"
#include "ops/quant/gguf.hpp"

namespace mock {

using clprim::Metric;
using clprim::Reduction;
using clprim::Type;
using Sizes = std::initializer_list<size_t>;

// Short inputs and long ones have different tiles.
inline void run_sweeps(Jobs& jobs) {
  for (const size_t count : Sizes{1000, size_t{1} << 28}) {
    for (const Type type : {Type::u32, Type::i32, Type::u64, Type::i64, Type::f32}) {
      jobs.scan(count, type);
      for (const Reduction reduction : {Reduction::sum, Reduction::min, Reduction::max}) {
        jobs.reduce(count, type, reduction);
      }
    }
    jobs.compact(count, Type::u32);
    jobs.compact(count, Type::u8);
  }
  jobs.gather(10, 10);
  jobs.segments(1 << 20, 1000, Type::f16, {Reduction::sum, Type::f32});
  jobs.segments(1 << 20, 1000, Type::f64, Reduction::max);
}

inline void run_records(Jobs& jobs) {
  constexpr size_t many = size_t{1} << 28;
  for (const Type type : {Type::u8, Type::f16, Type::u32, Type::f32, Type::f64}) {
    jobs.find_runs(many, type);
    jobs.histogram(many, type, {256});
    jobs.search(many, many, type);
  }
  for (const size_t bytes : Sizes{1, 4, 12, 16}) {
    for (const bool partitions : {false, true}) jobs.move(many, bytes, partitions);
  }
  for (const size_t bins : Sizes{40000, many}) jobs.histogram(many, Type::i32, {bins, 0, 1e9});
}

inline void run_sorts(Jobs& jobs) {
  for (const Type type : {Type::u32, Type::f64}) {
    for (const size_t value_bytes : Sizes{0, 8, 12}) jobs.sort(1000000, type, value_bytes, 100);
  }
}

inline void run_top_k(Jobs& jobs) {
  for (const Type type : {Type::f32, Type::f16, Type::i32, Type::u32}) {
    for (const size_t rows : Sizes{1, 64, 2048}) {
      for (const size_t columns : Sizes{100, 1000, 20000, 400000}) {
        for (const size_t k : Sizes{1, 8, 50, 400, 2051, 20000}) jobs.top_k(rows, columns, std::min(k, columns), type);
      }
    }
  }
}

inline void run_knn(Jobs& jobs) {
  for (const Metric metric : {Metric::dot, Metric::l2}) {
    for (const size_t dim : Sizes{20, 128, 768, 4096}) {
      for (const size_t queries : Sizes{1, 4, 16, 32, 100, 1024}) {
        for (const size_t k : Sizes{10, 20000}) jobs.knn({100000, dim, metric}, queries, k, metric == Metric::l2);
      }
    }
  }
  for (const size_t queries : Sizes{1, 32, 1024}) jobs.knn({100000, 128, Metric::hamming, Type::u8}, queries, 10);
  jobs.merge(2, 10);
  clprim::detail::ops::pack_bits(jobs.engine, jobs.any(), jobs.any(), {1000, Type::u8}, 1, {});
  for (const Type type : {Type::f32, Type::f16, Type::bf16}) {
    clprim::detail::ops::rescore(jobs.engine, jobs.any(), jobs.any(), jobs.any(), jobs.any(), jobs.any(),
                                 {1000, 768, 8, 40, 10, Metric::dot, type}, {});
  }
}

inline void multiply(Jobs& jobs, const clprim::QuantMatrix& matrix) {
  for (const size_t m : Sizes{1, 16, 4096}) {
    jobs.matmul(matrix, m, Type::f16, m % 2);
    jobs.matmul(matrix, m, Type::f32);
  }
}

inline void run_matmul(Jobs& jobs) {
  for (const size_t m : Sizes{1, 16, 4096}) jobs.matmul(mock::zero_weights(512, 256, 4), m, Type::bf16);
  clprim::Matmul mixture{2, Type::f16};
  mixture.expert_ids = jobs.any();
  mixture.expert_weights = jobs.any();
  const auto routed = clprim::detail::ops::make_weights(jobs.engine, mock::zero_weights(512, 256, 4, 2));
  clprim::detail::ops::quant_matmul(jobs.engine, jobs.any(), routed, jobs.any(), mixture, {});
  for (const int bits : {4, 8}) {
    for (const int format : {0, 1, 2, 3}) {
      for (const size_t experts : Sizes{1, 2}) {
        multiply(jobs, mock::zero_weights(512, 256, bits, experts, format % 2 == 0, format >= 2));
      }
      // A block has two scales with the usual groups of 32, four with these of 16, and one with those of 128.
      for (const size_t group_size : Sizes{16, 128}) {
        multiply(jobs, mock::zero_weights(512, 256, bits, 1, format % 2 == 0, format >= 2, group_size));
      }
    }
  }
}

inline void run_models(Jobs& jobs) {
  namespace ops = clprim::detail::ops;
  for (const clprim::detail::GgufKind& kind : clprim::detail::gguf_kinds()) {
    const std::vector<std::uint8_t> zeros(512 * 256 / kind.block_weights * kind.block_bytes);
    const clprim::QuantWeights weights =
        ops::load_gguf(jobs.engine, {{zeros.data(), zeros.size()}, kind.type, 512, 256});
    ops::gather_rows(jobs.engine, weights, jobs.any(), jobs.any(), {10, Type::f16}, {});
    for (const size_t m : Sizes{1, 16, 4096})
      ops::quant_matmul(jobs.engine, jobs.any(), weights, jobs.any(), {m, Type::f16}, {});
  }
  for (const size_t k : Sizes{50, 5000})
    ops::sample(jobs.engine, jobs.any(), jobs.any(), jobs.any(), jobs.any(), {4, k}, {});
}

// This reaches a new operation with no change here.
inline void run_preparations(Jobs& jobs) {
  constexpr int more_than_there_are = 64;
  for (int operation = 0; operation < more_than_there_are; ++operation) {
    for (int type = 0; type < more_than_there_are; ++type) {
      try {
        jobs.engine.prepare(static_cast<clprim::Operation>(operation), static_cast<Type>(type));
      } catch (const clprim::Error& error) {
        if (error.status() != CL_INVALID_VALUE) throw;
      }
    }
  }
}

// Only what `prepare` does not build needs shapes here.
inline void run_everything(Jobs& jobs) {
  run_preparations(jobs);
  run_sweeps(jobs);
  run_records(jobs);
  run_sorts(jobs);
  run_top_k(jobs);
  run_knn(jobs);
  run_matmul(jobs);
  run_models(jobs);
}

}  // namespace mock
