// The argument checks, against rules worked out here in 128 bits: a call is refused exactly if it breaks one, and a
// refused call enqueues nothing.
#include <algorithm>
#include <deque>
#include <functional>

#include "fuzz/input.hpp"
#include "mock/jobs.hpp"

using clprim::Type;
using clprim::View;
using clprim::detail::Buffer;
using clprim::detail::EventList;
using std::size_t;

namespace {

__extension__ using Wide = unsigned __int128;

constexpr size_t most_indexed = 0xFFFFFFFF;
constexpr size_t buffer_bits = 20;                                    // Keeps the calls that are accepted small.
constexpr size_t widths[] = {4, 2, 1, 1, 4, 4, 8, 8, 8, 2, 2, 2, 1};  // Of each Type, and one that is none.

Wide times(Wide a, Wide b) { return std::min<Wide>(a, SIZE_MAX) * std::min<Wide>(b, SIZE_MAX); }
Wide strided(Wide rows, size_t columns, size_t stride) {
  return rows == 0 || columns == 0 ? 0 : times(rows - 1, stride != 0 ? stride : columns) + columns;
}

enum Use { reads = 1, writes = 2, optional = 4, replaces = 8 };  // The last: it may be exactly the view before it.

// Draws a call's arguments, and notes whether they break a rule.
class Drawing {
 public:
  Drawing(fuzz::Input& input, const mock::Driver& own, const mock::Driver& foreign)
      : in(input), own_(own), foreign_(foreign) {}

  void rule(bool holds) { valid = valid && holds; }
  size_t required() {
    const size_t value = in.number();
    rule(value != clprim::unset);
    return value;
  }
  template <class Enum>
  Enum option(Enum last) {
    const size_t value = in.byte() % 8;
    rule(value <= static_cast<size_t>(last));
    return static_cast<Enum>(value);
  }
  Type type(std::initializer_list<Type> supported, size_t& bytes) {
    const Type chosen = in.byte() < 240 ? in.one_of(supported) : static_cast<Type>(in.byte() % 10);
    rule(std::find(supported.begin(), supported.end(), chosen) != supported.end());
    bytes = widths[static_cast<size_t>(chosen)];
    return chosen;
  }

  View view(Wide length, size_t element_bytes, int use) {
    const size_t kind = in.byte() % 16;
    if (kind >= 14) {
      rule(length == 0 || (kind == 15 && (use & optional) != 0));
      return kind == 15 ? View() : View(Buffer(), 0);
    }
    const Memory& memory = draw_memory(kind);
    const size_t offset = in.number();
    const bool inside = times(offset + length, element_bytes) <= memory.bytes;
    rule(inside && !memory.foreign);
    if (inside && length != 0) claim(memory, offset * element_bytes, static_cast<size_t>(length) * element_bytes, use);
    return {memory.buffer, offset};
  }

  fuzz::Input& in;
  bool valid = true;

 private:
  struct Memory {
    Buffer buffer;
    size_t bytes;
    cl_mem_flags flags;
    bool foreign;
    cl_mem root;
    size_t origin;
  };
  struct Claim {
    cl_mem root;
    size_t begin, end;
    int use;
  };

  // An earlier argument's buffer, a sub-buffer of one, or a new one.
  const Memory& draw_memory(size_t kind) {
    if (!memories_.empty() && kind >= 8 && kind < 13) {
      const Memory& earlier = memories_[in.byte() % memories_.size()];
      const size_t origin = 128 * in.byte();
      if (kind < 11 || earlier.origin != 0 || origin == 0 || origin >= earlier.bytes) return earlier;
      const size_t bytes = earlier.bytes - origin;
      return memories_.emplace_back(Memory{mock::Driver::sub_buffer(earlier.buffer, origin, bytes), bytes,
                                           earlier.flags, earlier.foreign, earlier.root, origin});
    }
    const size_t bytes = kind < 4 ? size_t{1} << buffer_bits : 1 + in.number(buffer_bits);
    const cl_mem_flags flags = kind == 6 ? CL_MEM_READ_ONLY : kind == 7 ? CL_MEM_WRITE_ONLY : CL_MEM_READ_WRITE;
    const Buffer buffer = (kind == 13 ? foreign_ : own_).buffer(bytes, flags);
    return memories_.emplace_back(Memory{buffer, bytes, flags, kind == 13, buffer.get(), 0});
  }

  void claim(const Memory& memory, size_t first, size_t bytes, int use) {
    rule((use & (memory.flags == CL_MEM_READ_ONLY ? writes : memory.flags == CL_MEM_WRITE_ONLY ? reads : 0)) == 0);
    const Claim own{memory.root, memory.origin + first, memory.origin + first + bytes, use};
    const bool repeats = !claims_.empty() && claims_.back().root == own.root && claims_.back().begin == own.begin;
    if (repeats && (use & replaces) != 0) claims_.pop_back();
    for (const Claim& other : claims_) {
      rule(other.root != own.root || ((other.use | use) & writes) == 0 || other.end <= own.begin ||
           own.end <= other.begin);
    }
    claims_.push_back(own);
  }

  const mock::Driver &own_, &foreign_;
  std::deque<Memory> memories_;
  std::vector<Claim> claims_;
};

using Call = std::function<void(clprim::detail::Engine&, EventList)>;
using clprim::detail::Engine;

Call draw_sweep(Drawing& draw, size_t kind) {
  constexpr auto scan = clprim::detail::ScanKind::exclusive;
  size_t bytes = 0;
  const Type type = kind == 3 ? draw.type({Type::u32, Type::i32, Type::u8, Type::i8}, bytes)
                              : draw.type({Type::u32, Type::i32, Type::u64, Type::i64, Type::f32}, bytes);
  const clprim::Elements elements{draw.required(), type, draw.view(1, 4, reads | optional)};
  const View input = draw.view(elements.count, bytes, kind == 0 ? reads | writes : reads);
  if (kind == 0)
    return [=](Engine& engine, EventList waits) {
      clprim::detail::ops::scan_in_place(engine, scan, input, elements, waits);
    };
  const View output = draw.view(kind == 2 ? 1 : elements.count, kind == 3 ? 4 : bytes, writes);
  if (kind == 1)
    return [=](Engine& engine, EventList waits) {
      clprim::detail::ops::scan(engine, scan, input, output, elements, waits);
    };
  if (kind == 2) {
    const auto reduction = draw.option(clprim::Reduction::max);
    return [=](Engine& engine, EventList waits) {
      clprim::detail::ops::reduce(engine, input, output, elements, reduction, waits);
    };
  }
  const View selected = draw.view(1, 4, writes);
  return [=](Engine& engine, EventList waits) {
    clprim::detail::ops::compact_indices(engine, input, output, selected, elements, waits);
  };
}

Call draw_gather(Drawing& draw) {
  const clprim::Gather shape{draw.required(), draw.required(), draw.in.number(), draw.view(1, 4, reads | optional)};
  draw.rule(shape.record_bytes != 0 && shape.records <= most_indexed);
  const View records = draw.view(shape.records, shape.record_bytes, reads), indices = draw.view(shape.count, 4, reads);
  const View output = draw.view(shape.count, shape.record_bytes, writes);
  return [=](Engine& engine, EventList waits) {
    clprim::detail::ops::gather(engine, records, indices, output, shape, waits);
  };
}

Call draw_sort(Drawing& draw) {
  const size_t type = draw.in.byte() % 13, form = draw.in.byte() % 3;
  clprim::Elements elements{draw.required(), static_cast<Type>(type), draw.view(1, 4, reads | optional)};
  const size_t count = elements.count, bytes = widths[type];
  draw.rule(type <= static_cast<size_t>(Type::u16) && count <= most_indexed);

  clprim::Sort options{draw.option(clprim::Order::smallest), 0, 64, form == 1 ? draw.in.number() : 4};
  if (draw.in.flag())
    options = {options.order, unsigned(draw.in.byte()), unsigned(draw.in.byte()), options.value_bytes};
  const Type unsigned_types[] = {Type::u8, Type::u16, Type::u32, Type::u64};
  draw.rule(options.begin_bit <= options.end_bit && options.value_bytes != 0);
  draw.rule((options.begin_bit == 0 && options.end_bit >= 8 * bytes) ||
            std::count(std::begin(unsigned_types), std::end(unsigned_types), elements.type) != 0);

  if (draw.in.flag()) {
    const size_t segments = draw.required();
    elements.segments = {segments, draw.view(Wide{segments} + 1, 4, reads | optional),
                         draw.view(1, 4, reads | optional)};
    draw.rule(segments <= most_indexed);
    draw.rule(elements.segments.offsets.given() || (segments != 0 ? count % segments : count) == 0);
  }
  const auto draw_ends = [&](size_t width, int use) {
    const bool same = draw.in.flag();
    const View from = draw.view(count, width, same ? reads | writes : reads);
    return std::pair{from, same ? from : draw.view(count, width, use | replaces)};
  };
  const auto keys = draw_ends(bytes, form == 2 ? writes | optional : writes);
  const auto values = form == 1 ? draw_ends(options.value_bytes, writes) : std::pair<View, View>{};
  const View indices = form == 2 ? draw.view(count, 4, writes) : View();
  return [=](Engine& engine, EventList waits) {
    using namespace clprim::detail::ops;
    form == 0   ? sort(engine, keys.first, keys.second, elements, options, waits)
    : form == 1 ? sort_pairs(engine, keys.first, values.first, keys.second, values.second, elements, options, waits)
                : sort_indices(engine, keys.first, keys.second, indices, elements, options, waits);
  };
}

Call draw_top_k(Drawing& draw) {
  size_t bytes = 0;
  clprim::TopK shape{draw.required(), draw.required(), draw.required(), draw.option(clprim::Order::smallest),
                     draw.in.number()};
  shape.type = draw.type({Type::f32, Type::f16, Type::i32, Type::u32}, bytes);
  shape.lengths = draw.view(shape.rows, 4, reads | optional);
  draw.rule(shape.k <= shape.columns && shape.columns <= most_indexed);
  draw.rule(shape.row_stride == 0 || shape.row_stride >= shape.columns);
  const View input = draw.view(strided(shape.rows, shape.columns, shape.row_stride), bytes, reads);
  const View values = draw.view(times(shape.rows, shape.k), bytes, writes | optional);
  const View indices = draw.view(times(shape.rows, shape.k), 4, writes);
  return [=](Engine& engine, EventList waits) {
    clprim::detail::ops::top_k(engine, input, values, indices, shape, waits);
  };
}

Call draw_make_corpus(Drawing& draw) {
  size_t bytes = 0;
  const clprim::CorpusShape shape{draw.required(), draw.required(), draw.option(clprim::Metric::hamming),
                                  draw.type({Type::i8, Type::u8}, bytes), draw.in.number()};
  draw.rule(shape.dim >= 1 &&
            shape.dim <= (shape.metric == clprim::Metric::dot && shape.type == Type::i8 ? 65536 : 32768));
  draw.rule(Wide{shape.first_id} + shape.rows <= most_indexed);
  draw.rule(shape.metric != clprim::Metric::hamming || shape.type == Type::u8);
  const View rows = draw.view(times(shape.rows, shape.dim), 1, reads);
  return [=](Engine& engine, EventList waits) { clprim::detail::ops::make_corpus(engine, rows, shape, waits); };
}

Call draw_knn(Drawing& draw, const clprim::Corpus& corpus) {
  const size_t words = (corpus.shape().rows + 31) / 32;
  clprim::Knn shape{draw.in.number(), draw.required(), {}, draw.in.flag() ? draw.in.number() : 0};
  const size_t stride = shape.filter_stride;
  shape.filter = draw.view(stride == 0 ? words : strided(shape.queries, words, stride), 4, reads | optional);
  draw.rule(stride == 0 || (stride >= words && (shape.filter.given() || shape.queries == 0)));
  draw.rule(shape.k <= most_indexed);
  const View queries = draw.view(times(shape.queries, corpus.shape().dim), 1, reads);
  const View scores = draw.view(times(shape.queries, shape.k), 4, writes);
  const View ids = draw.view(times(shape.queries, shape.k), 4, writes);
  return [=](Engine& engine, EventList waits) {
    clprim::detail::ops::knn_i8(engine, corpus, queries, scores, ids, shape, waits);
  };
}

Call draw_merge(Drawing& draw) {
  const clprim::KnnMerge shape{draw.required(), draw.in.number(), draw.required(),
                               draw.option(clprim::Metric::hamming)};
  draw.rule(shape.shards >= 1 && shape.shards <= most_indexed && shape.k <= most_indexed);
  const Wide outputs = times(shape.queries, shape.k), inputs = times(shape.shards, outputs);
  const View views[] = {draw.view(inputs, 4, reads), draw.view(inputs, 4, reads), draw.view(outputs, 4, writes),
                        draw.view(outputs, 4, writes)};
  return [=](Engine& engine, EventList waits) {
    clprim::detail::ops::merge_knn(engine, views[0], views[1], views[2], views[3], shape, waits);
  };
}

Call draw_rescore(Drawing& draw) {
  const bool wide = draw.in.flag();
  const size_t bytes = wide ? 4 : 2;
  const clprim::Rescore shape{draw.required(),
                              draw.required(),
                              draw.in.number(),
                              draw.required(),
                              draw.required(),
                              draw.option(clprim::Metric::l2),
                              wide ? Type::f32 : Type::bf16,
                              draw.in.number()};
  draw.rule(shape.dim >= 1 && shape.dim <= 65536 && shape.candidates <= most_indexed && shape.k <= most_indexed);
  draw.rule(Wide{shape.first_id} + shape.rows <= most_indexed);
  const Wide outputs = times(shape.queries, shape.k);
  const View views[] = {draw.view(times(shape.rows, shape.dim), bytes, reads),
                        draw.view(times(shape.queries, shape.dim), bytes, reads),
                        draw.view(times(shape.queries, shape.candidates), 4, reads), draw.view(outputs, 4, writes),
                        draw.view(outputs, 4, writes)};
  return [=](Engine& engine, EventList waits) {
    clprim::detail::ops::rescore(engine, views[0], views[1], views[2], views[3], views[4], shape, waits);
  };
}

Call draw_matmul(Drawing& draw, const clprim::QuantWeights& all) {
  const clprim::QuantWeights weights = draw.in.flag() ? all : all.expert(1);
  size_t bytes = 0;
  clprim::Matmul shape{draw.in.number(), draw.type({Type::f32, Type::f16, Type::bf16}, bytes)};
  if (draw.in.flag()) shape.output_type = Type::f32;
  const size_t output_bytes = shape.output_type ? 4 : bytes;
  shape.activation = draw.option(clprim::Activation::tanh);
  shape.activations_stride = draw.in.number();
  shape.output_stride = draw.in.number();
  shape.experts_per_row = draw.in.flag() ? draw.in.number() : 1;
  const Wide slots = times(shape.m, shape.experts_per_row);
  shape.expert_ids = draw.view(slots, 4, reads | optional);
  shape.expert_weights = draw.view(slots, 4, reads | optional);
  const bool mixed = shape.expert_weights.given();
  const Wide outputs = strided(mixed ? shape.m : slots, weights.n(), shape.output_stride);
  draw.rule(!mixed || (shape.expert_ids.given() && shape.experts_per_row != 0));
  draw.rule(shape.expert_ids.given() || (weights.experts() == 1 && shape.experts_per_row == 1));
  draw.rule(shape.activations_stride == 0 || shape.activations_stride >= weights.k());
  draw.rule(shape.output_stride == 0 || shape.output_stride >= weights.n());
  shape.bias = draw.view(weights.experts() * weights.n(), bytes, reads | optional);
  const View activations =
      draw.view(strided(mixed ? slots : shape.m, weights.k(), shape.activations_stride), bytes, reads);
  const bool in_place = draw.in.flag();
  const View output = draw.view(outputs, output_bytes, in_place ? reads | writes : writes);
  if (in_place) (draw.in.flag() ? shape.addend : shape.multiplier) = output;
  return [=](Engine& engine, EventList waits) {
    clprim::detail::ops::quant_matmul(engine, activations, weights, output, shape, waits);
  };
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  static const mock::Driver foreign({});
  static mock::Jobs jobs({});
  static const clprim::Corpus corpus = jobs.corpus({1000, 24});
  static const clprim::QuantWeights weights =
      clprim::detail::ops::make_weights(jobs.engine, mock::zero_weights(5, 40, 4, 2));

  fuzz::Input in(data, size);
  Drawing draw(in, jobs.driver, foreign);
  const size_t kind = in.byte() % 11;
  const Call call = kind < 4    ? draw_sweep(draw, kind)
                    : kind == 4 ? draw_gather(draw)
                    : kind == 5 ? draw_top_k(draw)
                    : kind == 6 ? draw_make_corpus(draw)
                    : kind == 7 ? draw_knn(draw, corpus)
                    : kind == 8 ? (in.flag() ? draw_merge(draw) : draw_rescore(draw))
                    : kind == 9 ? draw_sort(draw)
                                : draw_matmul(draw, weights);
  const cl_int status = in.one_of({CL_QUEUED, CL_COMPLETE, CL_RUNNING, CL_OUT_OF_RESOURCES});
  const bool foreign_wait = in.byte() == 1;
  const clprim::detail::Event wait = (foreign_wait ? foreign : jobs.driver).event(status);
  const cl_event waits[] = {nullptr, wait.get()};
  draw.rule(status >= 0 && !foreign_wait);

  const size_t commands = jobs.driver.tally().commands;
  try {
    call(jobs.engine, {waits, 2});
    fuzz::require(draw.valid, "a call of kind " + std::to_string(kind) + " that breaks a rule is refused");
  } catch (const clprim::Error& error) {
    fuzz::require(!draw.valid, std::string("a valid call is accepted: ") + error.what());
    fuzz::require(error.status() < 0 && jobs.driver.tally().commands == commands, "a refused call enqueues nothing");
  }
  return 0;
}
