/* clprim from C99: finds the highest of 100,000 scores, and fetches the record that goes with each. The two operations
 * run back to back on the device, and the results are checked against the CPU. */
#include <clprim/clprim.h>
#include <stdio.h>
#include <stdlib.h>

#include "pick_device.h"

enum { COUNT = 100000, K = 5 };

typedef struct {
  cl_uint id;
  cl_float score;
} record;

static cl_float scores[COUNT];
static record records[COUNT];

static void check(cl_int status) {
  if (status == CL_SUCCESS) return;
  fprintf(stderr, "failed with status %d. %s\n", status, clprim_last_error());
  exit(EXIT_FAILURE);
}

static cl_mem make_buffer(cl_context context, size_t bytes, void* contents) {
  cl_int status = CL_SUCCESS;
  cl_mem buffer =
      clCreateBuffer(context, contents ? CL_MEM_COPY_HOST_PTR : CL_MEM_READ_WRITE, bytes, contents, &status);
  check(status);
  return buffer;
}

static void find_best(cl_context context, cl_command_queue queue, record best[K]) {
  cl_mem all_scores = make_buffer(context, sizeof scores, scores);
  cl_mem all_records = make_buffer(context, sizeof records, records);
  cl_mem indices = make_buffer(context, K * sizeof(cl_uint), NULL);
  cl_mem chosen = make_buffer(context, K * sizeof(record), NULL);

  clprim_workspace workspace;
  check(clprim_create_workspace(queue, &workspace));

  /* The values are left out. The gather needs no wait list: a workspace keeps its operations in order. */
  clprim_top_k_options top = {.struct_size = sizeof top, .rows = 1, .columns = COUNT, .k = K};
  check(clprim_top_k(workspace, all_scores, 0, NULL, 0, indices, 0, &top, 0, NULL, NULL));

  cl_event done;
  clprim_gather_options gather = {
      .struct_size = sizeof gather, .count = K, .records = COUNT, .record_bytes = sizeof(record)};
  check(clprim_gather(workspace, all_records, 0, indices, 0, chosen, 0, &gather, 0, NULL, &done));
  check(clEnqueueReadBuffer(queue, chosen, CL_TRUE, 0, K * sizeof(record), best, 1, &done, NULL));

  clReleaseEvent(done);
  clprim_release_workspace(workspace);
  clReleaseMemObject(chosen);
  clReleaseMemObject(indices);
  clReleaseMemObject(all_records);
  clReleaseMemObject(all_scores);
}

/* Descending scores, with ties in order of id. */
static int by_score(const void* left, const void* right) {
  const record *a = left, *b = right;
  if (a->score != b->score) return a->score > b->score ? -1 : 1;
  return (a->id > b->id) - (a->id < b->id);
}

int main(int argc, char** argv) {
  cl_device_id device = pick_device(argc > 1 ? argv[1] : getenv("CLPRIM_DEVICE"));
  cl_int status = CL_SUCCESS;
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  check(status);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
  check(status);

  for (cl_uint i = 0; i < COUNT; ++i) {
    scores[i] = (cl_float)(i * 2654435761U >> 12) / 1024;
    records[i] = (record){1000 + i, scores[i]};
  }
  record best[K];
  find_best(context, queue, best);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);

  qsort(records, COUNT, sizeof(record), by_score);
  int wrong = 0;
  for (int i = 0; i < K; ++i) {
    printf("id %u, score %.3f\n", best[i].id, best[i].score);
    wrong += by_score(&best[i], &records[i]) != 0;
  }
  puts(wrong ? "The CPU disagrees." : "The CPU agrees.");
  return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
