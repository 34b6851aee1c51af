// Once a matmul route is warm, neither m nor the expert builds a program.
#include "faults/interposer.hpp"
#include "matmul/product.hpp"

TEST_CASE("changing m or the expert builds no program") {
  constexpr std::size_t k = 21, n = 5, experts = 3, most_rows = 300;  // The odd k skews every row but the first.
  const test::Array<cl_half> activations(std::vector<cl_half>(most_rows * k)), output(most_rows * n);
  const test::Array<cl_uint> ids(std::vector<cl_uint>(most_rows, 1));
  const clprim::QuantWeights weights = test::workspace().make_weights(test::random_matrix({}, n, k, experts));

  for (const bool routed : {false, true}) {
    for (const clprim::MatmulRoute route : {clprim::MatmulRoute::few_rows, clprim::MatmulRoute::tiled}) {
      clprim::Workspace workspace(test::queue());
      const auto multiply = [&](std::size_t m) {
        clprim::Matmul options{m, clprim::Type::f16};
        options.route = route;
        if (routed) options.expert_ids = ids;
        workspace.quant_matmul(activations, routed ? weights : weights.expert(m % experts), output, options).wait();
      };
      multiply(1);

      int builds = 0;
      interposer::Rules rules;
      rules.on_call = [&](std::string_view function) {
        if (function == "clBuildProgram") ++builds;
        return CL_SUCCESS;
      };
      const interposer::Scope scope(rules);
      for (const std::size_t m : {std::size_t{2}, std::size_t{33}, most_rows}) multiply(m);
      CHECK(builds == 0);
    }
  }
}
