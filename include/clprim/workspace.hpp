// The Workspace, and every other function that names a cl:: type. All of it is inline, so that it is compiled with
// the application's own CL_HPP_* settings.
#pragma once

#include "clprim/detail/opencl_cpp.hpp"

#include <string>
#include <vector>

#include "clprim/detail/operations.hpp"

namespace clprim {

/// Events that an operation starts after. Null events are ignored.
using Waits = std::vector<cl::Event>;

/// Runs operations on one queue, in the order of the calls, and caches their programs, kernels and scratch. An
/// operation enqueues and returns; its event completes when all its results are written. Bad arguments throw Error
/// before anything is enqueued. Movable, not copyable, not thread-safe.
class Workspace {
 public:
  /// Retains the queue, which may be in order or out of order.
  explicit Workspace(const cl::CommandQueue& queue) : engine_(queue()) {}
  /// With a file that clprim_tune wrote. Without one, or with "", it is the one that CLPRIM_TUNING names, if any.
  Workspace(const cl::CommandQueue& queue, const std::string& tuning_file) : engine_(queue(), tuning_file) {}

  /// `output[i] = input[0] + ... + input[i]`, for `count` u32 elements. The two may not overlap.
  cl::Event inclusive_scan(View input, View output, std::size_t count, const Waits& waits = {}) {
    return inclusive_scan(std::move(input), std::move(output), Elements{count}, waits);
  }
  /// The same for other types, a device count or segments.
  cl::Event inclusive_scan(View input, View output, const Elements& elements, const Waits& waits = {}) {
    return wrap(detail::ops::scan(engine_, detail::ScanKind::inclusive, input, output, elements, raw(waits)));
  }
  /// An inclusive scan that writes over its input.
  cl::Event inclusive_scan_in_place(View data, const Elements& elements, const Waits& waits = {}) {
    return wrap(detail::ops::scan_in_place(engine_, detail::ScanKind::inclusive, data, elements, raw(waits)));
  }
  /// The same for `count` u32 elements.
  cl::Event inclusive_scan_in_place(View data, std::size_t count, const Waits& waits = {}) {
    return inclusive_scan_in_place(std::move(data), Elements{count}, waits);
  }

  /// `output[i] = input[0] + ... + input[i - 1]` and `output[0] = 0`, for `count` u32 elements. The two may not
  /// overlap.
  cl::Event exclusive_scan(View input, View output, std::size_t count, const Waits& waits = {}) {
    return exclusive_scan(std::move(input), std::move(output), Elements{count}, waits);
  }
  /// The same for other types, a device count or segments.
  cl::Event exclusive_scan(View input, View output, const Elements& elements, const Waits& waits = {}) {
    return wrap(detail::ops::scan(engine_, detail::ScanKind::exclusive, input, output, elements, raw(waits)));
  }
  /// An exclusive scan that writes over its input.
  cl::Event exclusive_scan_in_place(View data, const Elements& elements, const Waits& waits = {}) {
    return wrap(detail::ops::scan_in_place(engine_, detail::ScanKind::exclusive, data, elements, raw(waits)));
  }
  /// The same for `count` u32 elements.
  cl::Event exclusive_scan_in_place(View data, std::size_t count, const Waits& waits = {}) {
    return exclusive_scan_in_place(std::move(data), Elements{count}, waits);
  }

  /// A scan by any operator. The output may be exactly the input, if their elements have one size.
  cl::Event scan(View input, View output, const Elements& elements, const Scan& options, const Waits& waits = {}) {
    return wrap(detail::ops::scan(engine_, input, output, elements, options, raw(waits)));
  }

  /// `result[0]` = the combination of the elements; with segments, `result[i]` = that of segment i.
  cl::Event reduce(View input, View result, const Elements& elements, const Operator& op, const Waits& waits = {}) {
    return wrap(detail::ops::reduce(engine_, input, result, elements, op, raw(waits)));
  }
  /// The same for the sum, the least or the greatest.
  cl::Event reduce(View input, View result, const Elements& elements, Reduction reduction, const Waits& waits = {}) {
    return wrap(detail::ops::reduce(engine_, input, result, elements, reduction, raw(waits)));
  }

  /// Writes the positions of the nonzero flags in ascending order, and their number, for `count` u32 flags.
  cl::Event compact_indices(View flags, View indices, View selected_count, std::size_t count, const Waits& waits = {}) {
    return compact_indices(std::move(flags), std::move(indices), std::move(selected_count), Elements{count}, waits);
  }
  /// The same for flags of u32, i32, u8 or i8, or with a device count.
  cl::Event compact_indices(View flags, View indices, View selected_count, const Elements& elements,
                            const Waits& waits = {}) {
    return wrap(detail::ops::compact_indices(engine_, flags, indices, selected_count, elements, raw(waits)));
  }

  /// `output[i] = records[indices[i]]`. An index out of range gives a record of zero bytes.
  cl::Event gather(View records, View indices, View output, const Gather& shape, const Waits& waits = {}) {
    return wrap(detail::ops::gather(engine_, records, indices, output, shape, raw(waits)));
  }

  /// `output[indices[i]] = records[i]`. `shape.records` is the output's length, and an index past it is skipped.
  cl::Event scatter(View records, View indices, View output, const Gather& shape, const Waits& waits = {}) {
    return wrap(detail::ops::scatter(engine_, records, indices, output, shape, raw(waits)));
  }

  /// Copies the records whose flags are nonzero, in order, and writes their number. Offsets count whole records.
  cl::Event compact(View records, View flags, View output, View selected_count, const Elements& of_flags,
                    std::size_t record_bytes, const Waits& waits = {}) {
    return wrap(
        detail::ops::compact(engine_, records, flags, output, selected_count, of_flags, record_bytes, raw(waits)));
  }
  /// As compact(), and the other records follow, in order too.
  cl::Event partition(View records, View flags, View output, View selected_count, const Elements& of_flags,
                      std::size_t record_bytes, const Waits& waits = {}) {
    return wrap(
        detail::ops::partition(engine_, records, flags, output, selected_count, of_flags, record_bytes, raw(waits)));
  }

  /// Finds the runs of equal neighbouring keys. `unique_keys` gets the first key of each, and `offsets` where each
  /// starts, followed by the number of keys. Either may be left out. `offsets` and `run_count` serve as Segments.
  cl::Event find_runs(View keys, View unique_keys, View offsets, View run_count, const Elements& elements,
                      const Waits& waits = {}) {
    return wrap(detail::ops::find_runs(engine_, keys, unique_keys, offsets, run_count, elements, raw(waits)));
  }

  /// Overwrites the u32 counts of the samples in each bin. NaN and samples outside the bins are skipped.
  cl::Event histogram(View samples, View counts, const Elements& elements, const Bins& bins, const Waits& waits = {}) {
    return wrap(detail::ops::histogram(engine_, samples, counts, elements, bins, raw(waits)));
  }

  /// For each query, the u32 position of the first key that is not below it. Left out, the queries are 0, 1, 2...
  cl::Event search_sorted(View sorted, View queries, View positions, const Elements& elements, const Search& search,
                          const Waits& waits = {}) {
    return wrap(detail::ops::search_sorted(engine_, sorted, queries, positions, elements, search, raw(waits)));
  }

  /// Sorts the keys, or each of their segments, stably. `sorted_keys` may be exactly `keys`.
  cl::Event sort(View keys, View sorted_keys, const Elements& elements, const Sort& options = {},
                 const Waits& waits = {}) {
    return wrap(detail::ops::sort(engine_, keys, sorted_keys, elements, options, raw(waits)));
  }
  /// Sorts values of any size by their keys, stably. Each output may be exactly its input.
  cl::Event sort_pairs(View keys, View values, View sorted_keys, View sorted_values, const Elements& elements,
                       const Sort& options = {}, const Waits& waits = {}) {
    return wrap(
        detail::ops::sort_pairs(engine_, keys, values, sorted_keys, sorted_values, elements, options, raw(waits)));
  }
  /// Writes where each sorted key was in the whole input, as u32. `sorted_keys` may be left out.
  cl::Event sort_indices(View keys, View sorted_keys, View indices, const Elements& elements, const Sort& options = {},
                         const Waits& waits = {}) {
    return wrap(detail::ops::sort_indices(engine_, keys, sorted_keys, indices, elements, options, raw(waits)));
  }

  /// The k best of each row, best first; ties go to the lower index. `values` may be left out.
  cl::Event top_k(View input, View values, View indices, const TopK& shape, const Waits& waits = {}) {
    return wrap(detail::ops::top_k(engine_, input, values, indices, shape, raw(waits)));
  }
  /// Draws one index of each row of top_k's results, by the softmax of its values and one f32 in [0, 1).
  cl::Event sample(View values, View indices, View uniforms, View tokens, const Sample& shape,
                   const Waits& waits = {}) {
    return wrap(detail::ops::sample(engine_, values, indices, uniforms, tokens, shape, raw(waits)));
  }

  /// Copies row-major vectors into a corpus, and flushes.
  Corpus make_corpus(View rows, const CorpusShape& shape, const Waits& waits = {}) {
    return detail::ops::make_corpus(engine_, rows, shape, raw(waits));
  }
  /// A new corpus with `count` more rows. The old one is unchanged, and shares its rows with the new one.
  Corpus append(const Corpus& corpus, View rows, std::size_t count, const Waits& waits = {}) {
    return detail::ops::append(engine_, corpus, rows, count, raw(waits));
  }
  /// Copies `count` rows, from row `first` on, back into row-major vectors. Rows count from 0, whatever their ids.
  cl::Event read_rows(const Corpus& corpus, View output, std::size_t first, std::size_t count,
                      const Waits& waits = {}) {
    return wrap(detail::ops::read_rows(engine_, corpus, output, first, count, raw(waits)));
  }
  /// Makes a filter: bit `i % 32` of word `i / 32` says that flag i is not zero. Bits with no flag are zero.
  cl::Event pack_bits(View flags, View words, const Elements& elements, const Waits& waits = {}) {
    return wrap(detail::ops::pack_bits(engine_, flags, words, elements, 1, raw(waits)));
  }
  /// The exact k nearest rows of each query, best first; ties go to the lower row.
  cl::Event knn_i8(const Corpus& corpus, View queries, View scores, View ids, const Knn& shape,
                   const Waits& waits = {}) {
    return wrap(detail::ops::knn_i8(engine_, corpus, queries, scores, ids, shape, raw(waits)));
  }
  /// Merges the results of several shards into what one corpus of all their rows would give.
  cl::Event merge_knn(View shard_scores, View shard_ids, View scores, View ids, const KnnMerge& shape,
                      const Waits& waits = {}) {
    return wrap(detail::ops::merge_knn(engine_, shard_scores, shard_ids, scores, ids, shape, raw(waits)));
  }
  /// The k best of each query's candidate ids, by the f32 scores of float vectors; ties go to the lower id.
  cl::Event rescore(View vectors, View queries, View candidates, View scores, View ids, const Rescore& shape,
                    const Waits& waits = {}) {
    return wrap(detail::ops::rescore(engine_, vectors, queries, candidates, scores, ids, shape, raw(waits)));
  }

  /// Packs and uploads weights, and flushes. The matrix is free on return.
  QuantWeights make_weights(const QuantMatrix& matrix) { return detail::ops::make_weights(engine_, matrix); }
  /// Uploads a GGUF tensor as it is, and repacks it on the device at about its own size. Its data is free on return.
  QuantWeights load_gguf(const GgufTensor& tensor) { return detail::ops::load_gguf(engine_, tensor); }
  /// `output[i]` is row `ids[i]` of the weights, as k floats of the elements' type. An id out of range gives zeros.
  cl::Event gather_rows(const QuantWeights& weights, View ids, View output, const Elements& elements,
                        const Waits& waits = {}) {
    return wrap(detail::ops::gather_rows(engine_, weights, ids, output, elements, raw(waits)));
  }
  /// Multiplies `[m][k]` activations by the transposed `[n][k]` weights. Matmul gives the whole formula.
  cl::Event quant_matmul(View activations, const QuantWeights& weights, View output, const Matmul& shape,
                         const Waits& waits = {}) {
    return wrap(detail::ops::quant_matmul(engine_, activations, weights, output, shape, raw(waits)));
  }

  /// Builds an operation's kernels ahead of its first call, for its default type and no segments. For what Operation
  /// does not list, make one call like the real ones instead.
  void prepare(Operation operation) { engine_.prepare(operation); }
  /// The same for the type given.
  void prepare(Operation operation, Type type) { engine_.prepare(operation, type); }
  /// Builds the kernels that common searches of this corpus take.
  void prepare(const Corpus& corpus) { detail::ops::prepare(engine_, corpus); }
  /// Builds the kernels that multiply activations of this type by these weights.
  void prepare(const QuantWeights& weights, Type type = Type::f32) { detail::ops::prepare(engine_, weights, type); }

  /// The kernels that the last operation chose, such as "nvidia/look_back". For logs: the names may change.
  std::string last_route() const { return engine_.last_route(); }

  /// A line for each number taken from the tuning file, and for all that was passed over. Empty if there was no file.
  std::string tuning_report() const { return engine_.tuning_report(); }

  /// Device memory held as scratch. It only grows until released.
  std::size_t scratch_bytes() const noexcept { return engine_.scratch_bytes(); }
  /// Gives the scratch back without waiting. Work in flight keeps what it needs.
  void release_scratch() noexcept { engine_.release_scratch(); }

  /// Waits for the last operation, then releases everything. Later operations throw. The destructor does not wait.
  void close() { engine_.close(); }

 private:
  friend struct detail::Access;

  static cl::Event wrap(detail::Event event) { return cl::Event(event.detach()); }
  static detail::EventList raw(const Waits& waits) {
    static_assert(sizeof(cl::Event) == sizeof(cl_event), "cl::Event is a bare handle");
    return {reinterpret_cast<const cl_event*>(waits.data()), waits.size()};
  }

  detail::Engine engine_;
};

inline View::View(const cl::Buffer& buffer, std::size_t offset) : View(detail::Buffer::share(buffer()), offset) {}
inline cl::Event Corpus::ready() const { return cl::Event(detail::ops::ready(*this).detach()); }
inline cl::Event QuantWeights::ready() const { return cl::Event(detail::ops::ready(*this).detach()); }

}  // namespace clprim
