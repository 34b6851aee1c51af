// Merges groups of sorted lists. Each entry finds its own place: the entries before it in its list, plus, by bisection,
// those that precede it in every other list of its group. A key here lies in two global arrays, which the bisection of
// group/merge.clh cannot read.
#include "keys.clh"
#include "ops/knn/job.h"

// A smaller key is a better result, and an empty slot is the worst.
INLINE ulong result_key(MergeJob job, uint score, uint id) {
  const uint key = job.floats ? FLOAT_KEY(uint, score, 0x80000000u, 0x7F800000u) : score ^ 0x80000000u;
  return id == UINT_MAX ? ULONG_MAX : upsample(job.descending ? ~key : key, id);
}

// Grid: entries.
kernel void merge_lists(const global uint* list_scores, const global uint* list_ids, global uint* scores,
                        global uint* ids, MergeJob job) {
  const index_t entry = item_index(0), slot = entry % job.length, query = entry / job.length % (index_t)job.queries;
  const index_t list = entry / job.length / (index_t)job.queries;
  if (list >= job.lists || (list + 1 == job.lists && slot >= job.last_length)) return;
  list_scores += job.list_scores + (ulong)query * job.length;
  list_ids += job.list_ids + (ulong)query * job.length;
  const uint score = list_scores[list * job.list_stride + slot];
  const uint id = list_ids[list * job.list_stride + slot];
  const ulong key = result_key(job, score, id);

  const uint group = (uint)list / job.ways, first = group * job.ways, end = first + min(job.ways, job.lists - first);
  uint place = slot;
  for (uint other = first; other < end && place < job.merged_length; ++other) {
    if (other == list) continue;
    uint low = 0, high = min(job.merged_length - place, other + 1 < job.lists ? job.length : job.last_length);
    // Most entries lose, and the first probe shows it.
    for (uint middle = high - 1; low < high; middle = low + (high - low) / 2) {
      const ulong at = other * job.list_stride + middle, other_key = result_key(job, list_scores[at], list_ids[at]);
      const bool precedes = other_key < key || (other_key == key && other < list);
      low = precedes ? middle + 1 : low;
      high = precedes ? high : middle;
    }
    place += low;
  }
  if (place >= job.merged_length) return;
  const ulong to = (group * job.queries + query) * job.merged_length + place;
  scores[job.scores + to] = score;
  ids[job.ids + to] = id;
}
