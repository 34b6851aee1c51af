// The compiled half of Workspace: the same operations on raw handles. Not for direct use.
#pragma once

#include <memory>
#include <string>

#include "clprim/error.hpp"
#include "clprim/knn.hpp"
#include "clprim/matmul.hpp"
#include "clprim/scan.hpp"
#include "clprim/top_k.hpp"

namespace clprim::detail {

struct Runtime;

enum class ScanKind { inclusive, exclusive };

class CLPRIM_API Engine {
 public:
  explicit Engine(cl_command_queue queue);
  Engine(Engine&& other) noexcept;
  Engine& operator=(Engine&& other) noexcept;
  ~Engine();

  Event scan(ScanKind kind, const View& input, const View& output, const Elements& elements, EventList waits);
  Event scan_in_place(ScanKind kind, const View& data, const Elements& elements, EventList waits);
  Event reduce(const View& input, const View& result, const Elements& elements, Reduction reduction, EventList waits);
  Event compact_indices(const View& flags, const View& indices, const View& selected_count, const Elements& elements,
                        EventList waits);
  Event gather(const View& records, const View& indices, const View& output, const Gather& shape, EventList waits);
  Event top_k(const View& input, const View& values, const View& indices, const TopK& shape, EventList waits);

  Corpus make_corpus(const View& rows, const CorpusShape& shape, EventList waits);
  Corpus append(const Corpus& corpus, const View& rows, std::size_t count, EventList waits);
  Event knn_i8(const Corpus& corpus, const View& queries, const View& scores, const View& ids, const Knn& shape,
               EventList waits);
  Event merge_knn(const View& shard_scores, const View& shard_ids, const View& scores, const View& ids,
                  const KnnMerge& shape, EventList waits);

  QuantWeights make_weights(const QuantMatrix& matrix);
  Event quant_matmul(const View& activations, const QuantWeights& weights, const View& output, const Matmul& options,
                     EventList waits);

  void prepare(Operation operation);
  void prepare(Operation operation, Type type);
  void prepare(const Corpus& corpus);
  void prepare(const QuantWeights& weights, Type type);

  std::string last_route() const;
  std::size_t scratch_bytes() const noexcept;
  void release_scratch() noexcept;
  void close();

  static Event ready(const Corpus& corpus);
  static Event ready(const QuantWeights& weights);

 private:
  std::unique_ptr<Runtime> runtime_;  // Null once closed or moved from.
};

}  // namespace clprim::detail
