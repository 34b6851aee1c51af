// Exact nearest-neighbour search of vectors that start on the host. This is all the clprim in vector_search.
#pragma once

#include <algorithm>
#include <clprim/clprim.hpp>

#include "vector_search/files/progress.hpp"
#include "vector_search/job/problem.hpp"

namespace example {

// Needs CL_HPP_ENABLE_EXCEPTIONS.
struct Searcher {
  cl::Device device;
  cl::Context context{device};
  cl::CommandQueue queue{context, device};
  clprim::Workspace workspace{queue};

  // OpenCL has no empty buffers, so an empty range gets a null one.
  cl::Buffer upload(const void* data, std::size_t bytes) const {
    if (bytes == 0) return {};
    return {context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, bytes, const_cast<void*>(data)};
  }

  // Goes up in pieces, so the corpus may be larger than the device's largest buffer.
  clprim::Corpus make_corpus(const std::int8_t* rows, clprim::CorpusShape shape) {
    constexpr cl_ulong piece_bytes = 256 << 20;
    const std::size_t piece = std::min(piece_bytes, device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>()) / shape.dim;
    const std::size_t total = shape.rows;
    Progress progress("Uploading", total);
    shape.rows = std::min(piece, total);
    clprim::Corpus corpus = workspace.make_corpus(upload(rows, shape.rows * shape.dim), shape);
    for (std::size_t done = shape.rows; done < total;) {
      const std::size_t count = std::min(piece, total - done);
      corpus = workspace.append(corpus, upload(rows + done * shape.dim, count * shape.dim), count);
      corpus.ready().wait();
      progress.reach(done += count);
    }
    return corpus;
  }

  // In batches, to bound the buffers and to have progress to show.
  Neighbours search(const clprim::Corpus& corpus, const std::vector<std::int8_t>& queries, std::size_t k) {
    constexpr std::size_t most_results = 1 << 24;
    const std::size_t most_queries = (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_GPU) != 0 ? 1024 : 256;
    const std::size_t dim = corpus.shape().dim, total = queries.size() / dim;
    const std::size_t batch = std::clamp<std::size_t>(most_results / k, 1, std::min(most_queries, total));
    const cl::Buffer scores(context, CL_MEM_READ_WRITE, batch * k * sizeof(cl_int));
    const cl::Buffer ids(context, CL_MEM_READ_WRITE, batch * k * sizeof(cl_uint));

    Neighbours found(total * k);
    Progress progress("Searching", total);
    for (std::size_t done = 0; done < total;) {
      const std::size_t count = std::min(batch, total - done);
      workspace.knn_i8(corpus, upload(&queries[done * dim], count * dim), scores, ids, {count, k});
      queue.enqueueReadBuffer(scores, CL_TRUE, 0, count * k * sizeof(cl_int), &found.scores[done * k]);
      queue.enqueueReadBuffer(ids, CL_TRUE, 0, count * k * sizeof(cl_uint), &found.ids[done * k]);
      progress.reach(done += count);
    }
    return found;
  }
};

}  // namespace example
