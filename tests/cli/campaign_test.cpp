#include <string>

#include "program.hpp"

namespace checkmat::test {

static void check_sound(const nlohmann::json& result, int trials, std::size_t sites) {
  CHECK(result.at("trials") == trials);
  CHECK(result.at("masked").get<int>() + result.at("corrected").get<int>() + result.at("failed").get<int>() ==
        trials);
  CHECK(result.at("silently_wrong") == 0);
  CHECK(result.at("corrected") > trials / 4);
  CHECK(result.at("by_kind").size() == 6);
  CHECK(result.at("by_site").size() == sites);
  CHECK(result.at("by_kind_and_site").size() == 6 * sites);
  const auto& cost = result.at("recovery_cost").at("extra_milliseconds");
  CHECK(cost.at("median") <= cost.at("p95"));
}

CHECKMAT_DEVICE_TEST(products, "a campaign of products covers every kind, site and input") {
  for (const char* precision : {"f64", "f32"}) {
    const auto result = run_json(device, {"campaign", "spmv", "--trials", "600", "--precision", precision});
    check_sound(result, 600, 5);
    CHECK(result.at("by_input").size() == 3);
    CHECK(result.at("by_beta").size() == 2);
    CHECK(result.at("by_aim").at("just_above_floor").at("masked") == 0);
  }
}

CHECKMAT_DEVICE_TEST(solves, "a campaign of solves covers every kind and site") {
  const auto result = run_json(device, {"campaign", "pcg", "poisson2d:16", "--trials", "216"});
  check_sound(result, 216, 9);
  CHECK(result.at("transient_within_budget") >= 0.99);
  CHECK(result.at("unconverged") == 0);
  CHECK(result.at("persistent_endings").contains("failed"));
}

CHECKMAT_DEVICE_TEST(can_fail, "without checking, a campaign finds wrong results") {
  const auto products = run_json(
      device,
      {"campaign", "spmv", "--inject", "persistent", "--site", "output", "--trials", "100", "--no-check"}, 4);
  CHECK(products.at("corrected") == 0);
  // An aimed flip is above the floor, so each one must be judged wrong; many drawn ones are below it.
  CHECK(products.at("by_aim").at("just_above_floor").at("trials") == 50);
  CHECK(products.at("by_aim").at("just_above_floor").at("silently_wrong") == 50);
  CHECK(products.at("by_aim").at("drawn").at("masked") > 0);

  const auto solves = run_json(device,
                               {"campaign", "pcg", "poisson2d:16", "--site", "matrix_value", "--inject",
                                "bit", "--trials", "100", "--no-check"},
                               4);
  CHECK(solves.at("silently_wrong") > 0);
  CHECK(solves.at("wrong_trials").at(0).at("site") == "matrix_value");
}

TEST_CASE("a seed fixes a campaign") {
  const auto counts = [](const char* seed) {
    return run_json("cpu", {"campaign", "spmv", "poisson2d:16", "--trials", "300", "--seed", seed})
        .at("by_kind_and_site");
  };
  CHECK(counts("7") == counts("7"));
  CHECK(counts("7") != counts("8"));
}

TEST_CASE("a campaign of products takes a rectangular matrix", "[data]") {
  const auto result =
      run_json("auto", {"campaign", "spmv", data_path("general/lp_e226.mtx.gz"), "--trials", "600"});
  check_sound(result, 600, 5);
  CHECK(result.at("by_input").contains("direction"));
}

TEST_CASE("a campaign that cannot be run says why") {
  check_refused({"campaign", "pcg", "--device", "cpu", "--precond", "none", "--site", "preconditioner"},
                "no such fault can fire");
  const Run unconverged = run({"campaign", "pcg", "--max-iterations", "2"});
  CHECK(unconverged.exit_code == 1);
  CHECK_THAT(unconverged.err, Catch::Matchers::ContainsSubstring("converges without faults"));
}

}  // namespace checkmat::test
