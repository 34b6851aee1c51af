// The arguments of the retrieval kernels, for host and device. Offsets count elements.
#ifndef KNN_JOB_H
#define KNN_JOB_H

// A vector's term is `base`, plus the sum of x * `bytes` + s * u * `squares`, where s and u are a byte's signed and
// unsigned forms and x is the one that is stored. Padding adds nothing.
typedef struct {
  uint base, bytes, squares;
} Factors;

// `count` of the caller's vectors go to the places from `first` on, and zeros from there up to `end`.
typedef struct {
  ulong source, packed, terms;  // Offsets.
  uint count, first, end, dim, chunks, panel;
  uint flip;  // 128 to change the bytes' signedness, else 0.
  Factors factors;
} PackJob;

// A batch of queries against a run of rows within one buffer. Each kernel reads the fields that concern it.
typedef struct {
  ulong vectors, terms, filter, queries, maxima, blocks, places, scores, ids;  // Offsets.
  ulong filter_stride;
  ulong octets;  // The offset, in the maxima's buffer, of those of octets as [query][octet]. May be LEFT_OUT.
  uint rows, chunks, query_count, query_panel;
  uint weight;                                      // Of the dot product. 0 where that is the similarity itself.
  uint block_shift, maxima_stride;                  // The maxima are [query][block].
  uint stripes, band_queries, stages, prefetching;  // How a scorer divides its work.
  uint first_block, chosen_blocks, run_shift;
  uint found, k, first_id, lanes;
  int sign;  // 1 for dot products, -1 for distances.
  Factors factors;
} SearchJob;

// Where the pieces of a span lie that follow its first, each in a segment of its own. The last is repeated.
enum { LATER_PIECES = 3 };
typedef struct {
  ulong terms[LATER_PIECES];  // Offsets. Their vectors start their buffers.
  uint first_rows[LATER_PIECES], padding;
} LaterPieces;

typedef struct {
  ulong flags, device_count, words;  // Offsets.
  ulong rows, count;                 // `count` flags in each.
} BitsJob;

// One level of merging. The sorted lists are [list][query][length], and every `ways` of them become one.
typedef struct {
  ulong list_scores, list_ids, scores, ids;  // Offsets.
  ulong list_stride, queries;
  uint lists, length, last_length;  // The last list may be short.
  uint ways, merged_length;
  uint descending, floats, unused;
} MergeJob;

// Scores [queries][candidates] ids into [slots][queries] scores and ids. Slots past the candidates are left empty.
typedef struct {
  ulong vectors, queries, candidates, scores, ids;  // Offsets.
  ulong dim, query_count;
  uint rows, first_id, candidate_count, slots, l2, unused;
} RescoreJob;

#endif
