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

static void check_labels(const nlohmann::json& result) {
  for (const char* persistence : {"transient", "persistent"}) {
    const auto& labels = result.at("labels").at(persistence);
    CHECK(labels.at("detected") > 0);
    CHECK(labels.at("labelled_rightly") >= 0.8 * labels.at("detected").get<double>());
  }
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

CHECKMAT_DEVICE_TEST(cooperation, "a campaign strikes cooperative products, and solves with multigrid") {
  check_sound(run_json(device, {"campaign", "spmv", "rmat:10", "--trials", "120", "--cooperate"}), 120, 5);
  const auto result =
      run_json(device, {"campaign", "pcg", "poisson2d:36", "--trials", "108", "--precond", "amg"});
  check_sound(result, 108, 9);
  CHECK(result.at("unconverged") == 0);
}

CHECKMAT_DEVICE_TEST(factors, "a campaign of factorisations covers both phases and every kind and site") {
  for (const char* precision : {"f64", "f32"}) {
    INFO(precision);
    const auto result = run_json(
        device, {"campaign", "cholesky", "poisson3d:6", "--trials", "156", "--precision", precision});
    check_sound(result, 156, 7);
    CHECK(result.at("by_phase_and_site").size() == 13);
    CHECK(result.at("corrected_above_floor") >= 0.99);
    CHECK(result.at("measured_floor") <= result.at("stated_floor"));
    CHECK(result.at("transient_by_harm").at("above_floor").at("trials") > 20);
    CHECK(result.at("transient_by_harm").at("below_floor").at("trials") >= 12);  // those in checksums
    CHECK(result.at("recovery_cost").contains("extra_factorisations"));
    CHECK(result.at("recovery_cost_by_site").contains("factor/compute"));
    CHECK(result.at("persistent_endings").contains("failed"));
  }
}

CHECKMAT_DEVICE_TEST(factors_can_fail,
                     "without checking, a campaign finds wrong determinants and solutions") {
  const Arguments campaign{"campaign", "cholesky", "poisson3d:6", "--trials", "48", "--no-check"};
  // Refinement repairs x after a fault in a front, but not the determinant. A solve cannot spoil that one.
  for (const Arguments& place :
       {Arguments{"--phase=factor", "--site=compute"}, {"--phase=solve", "--site=matrix_value"}}) {
    const auto result = run_json(device, joined(campaign, place), 4);
    CHECK(result.at("corrected") == 0);
    CHECK(result.at("silently_wrong") > 0);
    CHECK(result.at("by_phase_and_site").size() == 1);
  }
}

CHECKMAT_TAGGED_DEVICE_TEST(dense_campaign,
                            "a campaign of dense products covers every kind and site, in each precision",
                            "[slow]") {
  for (const Arguments& precision : dense_precisions(device)) {
    INFO(precision.front() << ' ' << precision.back());
    const auto result = run_json(device, joined({"campaign", "gemm", "--trials", "144"}, precision));
    check_sound(result, 144, 3);
    CHECK(result.at("checksums") > 0);
    CHECK(result.at("by_aim").at("just_above_floor").at("trials") == 4);
    CHECK(result.at("by_site").at("checksum").at("masked") == 48);
    CHECK(result.at("floor_scale") == "block_rms");
    CHECK(result.at("fault_free_error") > 0);
    CHECK(result.at("measured_floor") >= result.at("fault_free_error"));
    CHECK(result.at("measured_floor") <= result.at("stated_floor"));
    check_labels(result);
  }
}

CHECKMAT_DEVICE_TEST(dense_forms, "a campaign of dense products takes any shape, beta, form and matrix") {
  const Scratch scratch;
  const Arguments campaign{"campaign", "gemm", "--trials", "72"};
  const auto ragged = run_json(device, joined(campaign, {"scaled-rows:257x131x67", "--beta", "-0.75",
                                                         "--async", "--check", "checksums"}));
  check_sound(ragged, 72, 3);
  check_labels(ragged);
  CHECK(ragged.at("floor_scale") == "general");
  CHECK(ragged.at("cols") == 131);

  const auto twice = run_json(
      device,
      joined(campaign, {scratch.file("%%MatrixMarket matrix array real general\n3 2\n1\n2\n3\n4\n5\n6\n"),
                        "--check", "twice"}));
  check_sound(twice, 72, 2);
  CHECK(twice.at("checksums") == 0);
  CHECK(twice.at("cols") == 3);
  CHECK(twice.at("depth") == 2);
  CHECK(twice.at("fault_free_error") == 0);  // small whole numbers
}

CHECKMAT_DEVICE_TEST(dense_can_fail, "without checking, each flip just above the floor is found wrong") {
  for (const char* matrix : {"normal:130x200x50", "lognormal:40"}) {
    const auto result = run_json(
        device, {"campaign", "gemm", matrix, "--inject", "persistent", "--trials", "100", "--no-check"}, 4);
    CHECK(result.at("corrected") == 0);
    CHECK(result.at("by_aim").at("just_above_floor").at("trials") == 50);
    CHECK(result.at("by_aim").at("just_above_floor").at("silently_wrong") == 50);
    CHECK(result.at("by_aim").at("drawn").at("masked") > 0);
  }
}

CHECKMAT_DEVICE_TEST(fault_free, "a campaign without faults counts block checks and false alarms") {
  const Arguments campaign{"campaign", "gemm", "--inject", "none", "--trials", "5", "--check", "checksums"};
  for (const char* matrix : {"constant:130x70x300", "cancelling:130", "sparse:200x130x1"}) {
    const auto result = run_json(device, joined(campaign, {matrix}));
    CHECK(result.at("masked") == 5);
    CHECK(result.at("false_alarms") == 0);
    CHECK(result.at("checksums") > 0);
    CHECK(result.at("total_checksums") == 5 * result.at("checksums").get<int>());
  }
}

CHECKMAT_DEVICE_TEST(sweep, "a sweep gives the rate of detection for each bit and each size of error") {
  const Arguments campaign{"campaign", "gemm", "normal:128", "--precision", "f32", "--sweep-bits", "4"};
  const auto result = run_json(device, joined(campaign, {"--check", "checksums"}));
  CHECK(result.at("trials") == 128);
  CHECK(result.at("by_bit").size() == 32);
  CHECK(result.at("by_bit").at("0").at("rate") == 0);
  CHECK(result.at("by_bit").at("30").at("rate") == 1);
  CHECK(result.at("by_log2_error").at("-3").at("rate") == 1);
  CHECK(result.at("largest_missed") < 1e-3);

  // The size that the sweep works out for a flip must be the one that the judge finds in the output.
  const auto unchecked = run_json(device, joined(campaign, {"--no-check"}), 4);
  int above_floor = 0;
  for (const auto& flip : unchecked.at("flips")) {
    CHECK(flip.at("caught") == false);
    above_floor += flip.at("error").is_null() || flip.at("error") > 1e-3 ? 1 : 0;
  }
  CHECK(unchecked.at("silently_wrong") == above_floor);
}

TEST_CASE("a campaign of dense products refuses bad input by name") {
  const Scratch scratch;
  const auto check = [](const Arguments& arguments, const std::string& cause) {
    check_refused(joined({"campaign", "gemm", "--device", "cpu"}, arguments), cause);
  };
  for (const char* matrix : {"normal:", "normal:0", "normal:4x4", "normal:4x4x", "normal:3000000000"})
    check({matrix}, "the size must be N or MxNxK");
  check({"gaussian:8"}, "choose normal|uniform");
  check({"normal:2000000000"}, "GB of memory");
  check({"--precision", "bf16"}, "bf16");
  check({scratch.file("1e30\n"), "--precision", "f32"}, "a.mtx: its product is not finite in f32");
  check({"poisson2d:4", "--inject", "none"}, "needs FAMILY:N");
  check({"--inject", "none", "--no-check"}, "'none' takes no");
  check({"--sweep-bits", "1", "--trials", "1"}, "excludes");
  check({"--site", "checksum", "--check", "twice"}, "no such fault can fire");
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
  CHECK(run({"campaign", "cholesky", "poisson2d:4", "--rtol", "1e-30"}).exit_code == 1);
}

}  // namespace checkmat::test
