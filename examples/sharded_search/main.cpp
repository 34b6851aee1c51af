// vector_search across MPI ranks. Rank 0 reads the files and deals out the rows, each rank searches its shard on its
// own device, and rank 0 merges the results into exactly what one corpus would give.
#include <mpi.h>

#include <climits>

#include "common/failure.hpp"
#include "common/pick_device.hpp"
#include "vector_search/searcher.hpp"

namespace {

constexpr int root = 0;

struct World {
  int rank = 0, size = 0;
};

// What every rank must know of the problem.
struct Job {
  clprim::CorpusShape shape;
  std::size_t queries = 0, k = 0;
  char device[256] = {};
  int exit_status = -1;  // Set if there is nothing to search.
};

// MPI counts in int, so whole rows are sent as one element each.
class RowType {
 public:
  explicit RowType(std::size_t bytes) {
    MPI_Type_contiguous(static_cast<int>(bytes), MPI_BYTE, &type_);
    MPI_Type_commit(&type_);
  }
  RowType(const RowType&) = delete;
  RowType& operator=(const RowType&) = delete;
  ~RowType() { MPI_Type_free(&type_); }
  operator MPI_Datatype() const { return type_; }

 private:
  MPI_Datatype type_ = MPI_DATATYPE_NULL;
};

// On the root. A failure is reported once, and the other ranks learn of it through the job.
Job load_job(int argc, char** argv, example::Options& options, example::Problem& problem) {
  Job job;
  try {
    const auto parsed = example::parse_command_line(argc, argv);
    if (const int* status = std::get_if<int>(&parsed)) {
      job.exit_status = *status;
      return job;
    }
    options = std::get<example::Options>(parsed);
    problem = example::load_problem(options, example::log_for(options));
    if (std::max({problem.shape.rows, problem.query_count, problem.k * sizeof(cl_int)}) > INT_MAX) {
      throw std::runtime_error("MPI cannot count this many rows, queries or neighbours");
    }
    job = {problem.shape, problem.query_count, problem.k};
    options.device.copy(job.device, sizeof job.device - 1);
  } catch (const std::exception& error) {
    job.exit_status = example::report_failure("sharded_search", error);
  }
  return job;
}

// Gives each rank an even share of the root's rows. A shard that knows the id of its first row reports global ids.
clprim::Corpus deal_shard(World world, clprim::CorpusShape shape, const std::int8_t* rows,
                          example::Searcher& searcher) {
  std::vector<int> firsts, counts;
  for (int rank = 0; rank < world.size; ++rank) {
    firsts.push_back(static_cast<int>(shape.rows * rank / world.size));
    counts.push_back(static_cast<int>(shape.rows * (rank + 1) / world.size) - firsts.back());
  }
  shape.first_id = firsts[world.rank];
  shape.rows = counts[world.rank];
  std::vector<std::int8_t> shard(shape.rows * shape.dim);
  const RowType row(shape.dim);
  MPI_Scatterv(rows, counts.data(), firsts.data(), row, shard.data(), counts[world.rank], row, root, MPI_COMM_WORLD);
  return searcher.make_corpus(shard.data(), shape);
}

// The root gets [ranks][queries][k].
example::Neighbours gather(World world, const Job& job, const example::Neighbours& own) {
  example::Neighbours all(world.rank == root ? world.size * own.ids.size() : 0);
  const RowType row(job.k * sizeof(cl_int));
  const int rows = static_cast<int>(job.queries);
  MPI_Gather(own.scores.data(), rows, row, all.scores.data(), rows, row, root, MPI_COMM_WORLD);
  MPI_Gather(own.ids.data(), rows, row, all.ids.data(), rows, row, root, MPI_COMM_WORLD);
  return all;
}

example::Neighbours merge(const Job& job, std::size_t shards, const example::Neighbours& all, example::Searcher& on) {
  example::Neighbours merged(job.queries * job.k);
  const std::size_t bytes = merged.ids.size() * sizeof(cl_uint);
  const cl::Buffer scores(on.context, CL_MEM_READ_WRITE, bytes), ids(on.context, CL_MEM_READ_WRITE, bytes);
  on.workspace.merge_knn(on.upload(all.scores.data(), shards * bytes), on.upload(all.ids.data(), shards * bytes),
                         scores, ids, {shards, job.queries, job.k, job.shape.metric});
  on.queue.enqueueReadBuffer(scores, CL_TRUE, 0, bytes, merged.scores.data());
  on.queue.enqueueReadBuffer(ids, CL_TRUE, 0, bytes, merged.ids.data());
  return merged;
}

int run(World world, int argc, char** argv) {
  example::Options options;
  example::Problem problem;
  Job job = world.rank == root ? load_job(argc, argv, options, problem) : Job();
  MPI_Bcast(&job, sizeof job, MPI_BYTE, root, MPI_COMM_WORLD);
  if (job.exit_status >= 0) return job.exit_status;

  example::Searcher searcher{example::pick_device(job.device)};
  std::cerr << "Rank " + std::to_string(world.rank) + ": " + example::describe(searcher.device) + '\n';
  const clprim::Corpus shard = deal_shard(world, job.shape, problem.corpus.data(), searcher);
  problem.queries.resize(job.queries * job.shape.dim);
  MPI_Bcast(problem.queries.data(), static_cast<int>(job.queries), RowType(job.shape.dim), root, MPI_COMM_WORLD);

  const example::Neighbours all = gather(world, job, searcher.search(shard, problem.queries, job.k));
  if (world.rank == root) {
    example::report(options, problem, merge(job, world.size, all, searcher), example::log_for(options));
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  World world;
  MPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &world.size);
  int status = 0;
  try {
    status = run(world, argc, argv);
  } catch (const std::exception& error) {
    // The other ranks may be waiting for this one.
    MPI_Abort(MPI_COMM_WORLD, example::report_failure("sharded_search", error));
  }
  MPI_Finalize();
  return status;
}
