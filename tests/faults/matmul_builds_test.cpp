// Once a matmul route is warm, neither m nor the expert builds a program, nor changes what falls back.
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

TEST_CASE("a batch-invariant row keeps its bits, whichever kernel or program the driver refuses") {
  constexpr std::size_t k = 1100, n = 16, most_rows = 9;
  interposer::Rules rules;
  clprim::MatmulRoute route = clprim::MatmulRoute::few_rows;
  rules.limits_kernel = [](const std::string& kernel) { return kernel != "rows_1" && kernel != "rows_64"; };
  SUBCASE("the larger kernels take smaller groups") { rules.kernel_group_limit = 128; }
  SUBCASE("the larger kernels take no group of a GPU's size") {
    if (test::facts().identity.architecture() == "zink") return test::skip("Zink cannot run the CPU's matmul");
    rules.kernel_group_limit = 32;
  }
  SUBCASE("the larger tile takes smaller groups") {
    rules.kernel_group_limit = 128;
    route = clprim::MatmulRoute::tiled;
  }
  SUBCASE("the fast build of the kernels that sort and align rows fails") {
    rules.spoils_build = [](const std::string& options) {
      return options.find("-DBITS") == std::string::npos && options.find("=1") != std::string::npos;
    };
  }

  const clprim::QuantWeights weights = test::workspace().make_weights(test::random_matrix({}, n, k));
  const test::Numbers activations(test::random_values(most_rows * k, 1, clprim::Type::f32, 1), clprim::Type::f32, 0,
                                  CL_MEM_READ_ONLY);
  const test::Array<cl_uint> ids{std::vector<cl_uint>(most_rows)};
  const interposer::Scope scope(rules);
  clprim::Workspace workspace(test::queue());
  const auto first_row = [&](std::size_t m, bool routed) {
    const test::Array<float> output(m * n);
    clprim::Matmul options{m};
    options.batch_invariant = true;
    options.route = route;
    if (routed) options.expert_ids = ids;
    workspace.quant_matmul(activations, weights, output, options);
    std::vector<float> values = output.read();
    values.resize(n);
    return values;
  };
  const std::vector<float> expected = first_row(1, false);
  const std::string expected_route = workspace.last_route();
  for (const bool routed : {false, true}) {
    for (const std::size_t m : {std::size_t{1}, std::size_t{4}, most_rows}) {
      CHECK_SAME(first_row(m, routed), expected);
      CHECK(workspace.last_route() == expected_route);
    }
  }
}
