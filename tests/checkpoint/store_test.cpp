// Saving and restoring, where nothing crashes.

#include <array>
#include <stdexcept>

#include <checkmat/core/matrix_view.hpp>
#include <checkmat/formats/csr.hpp>

#include "store_fixture.hpp"

namespace checkmat::test {
namespace {

using Catch::Matchers::ContainsSubstring;

CHECKMAT_BACKEND_TEST("store: another process restores the newest checkpoint, and only the last few are kept",
                      "[store]") {
  const Scratch scratch;
  const std::string folder = scratch.path("a/new/folder/");
  {
    StoredProgram<TestType> first{folder, {.keep = 2}};
    const RestoreReport none = first.store.restore();
    CHECK((!none.restored && none.skipped.empty() && first.is_at(-1)));
    overwrite(folder + "checkpoint-notes.ckpt", "the user's own");
    for (const Size step : {30, 10, 20}) {
      first.go_to(step);
      REQUIRE(first.store.save(step).saved);
    }
  }
  CHECK(files_in(folder, "checkpoint-0").size() == 2);
  CHECK(content_of(folder + "checkpoint-notes.ckpt") == "the user's own");
  StoredProgram<TestType> second{folder};
  const RestoreReport found = second.store.restore();
  CHECK((found.restored && found.step == 20 && found.left_out.empty() && found.skipped.empty()));
  CHECK(second.is_at(20));
  CHECK(download(second.context, second.spare) == pattern_at<float>(20, 50));
}

CHECKMAT_BACKEND_TEST("store: bytes of any length and alignment come back, on either back end",
                      "[store][property]") {
  const TestType context;
  std::mt19937_64 random{1};
  for (Size trial = 0; trial < 60; ++trial) {
    const Size offset = trial % 17;
    const Size length = trial == 59  ? (Size{33} << 20) + 5
                        : trial < 34 ? trial
                                     : static_cast<Size>(random() % 70000);
    CAPTURE(offset, length);
    const Scratch scratch;
    auto all = pattern_at<std::uint8_t>(trial, static_cast<std::size_t>(length + 32));
    auto memory = upload(context, all);
    {
      CheckpointStore store{context, scratch.path(""), {.max_device_bytes = trial % 3 == 0 ? 0 : 1 << 30}};
      store.add("bytes", decltype(memory.view()){memory.data() + offset, length});
      REQUIRE((trial % 3 == 1 ? store.save(trial).saved : store.save_async(trial)));
      checkmat::copy(context, std::vector<std::uint8_t>(all.size(), 7), memory);
      REQUIRE(store.restore().step == trial);
    }
    std::fill(all.begin(), all.begin() + offset, 7);
    std::fill(all.begin() + offset + length, all.end(), 7);
    REQUIRE((download(context, memory) == all));

    std::vector<std::uint8_t> on_host(static_cast<std::size_t>(length));
    CheckpointStore reader{Cpu{}, scratch.path("")};
    reader.add("bytes", on_host);
    REQUIRE(reader.restore().restored);
    REQUIRE(std::equal(on_host.begin(), on_host.end(), all.begin() + offset));
  }
}

CHECKMAT_BACKEND_TEST("store: an asynchronous save holds the values from before it returned", "[store]") {
  for (const std::optional<Size> max_device_bytes : {std::optional<Size>{}, {0}, {200}}) {
    const Scratch scratch;
    StoredProgram<TestType> program{scratch.path(""), {.max_device_bytes = max_device_bytes}, 100000};
    const auto later = upload(program.context, pattern_at<double>(9, 100000));
    for (Size step = 1; step <= 3; ++step) {
      program.go_to(step);
      REQUIRE(program.store.save_async(step, lean_contents));
      checkmat::copy(program.context, later, program.field);
      program.marks[0] ^= 1;
      program.time = 9;
    }
    const SaveReport last = program.store.wait();
    CHECK((last.saved && last.step == 3 && last.seconds > 0));
    CHECK(last.bytes == static_cast<Size>(std::filesystem::file_size(last.file)));
    CHECK_FALSE(program.store.wait().saved);
    CHECK(program.store.restore().step == 3);
    CHECK(program.is_at(3));
  }
}

CHECKMAT_BACKEND_TEST("store: dead regions are left out, and constant ones are written once", "[store]") {
  const Scratch scratch;
  const std::string folder = scratch.path("");
  Size bytes = 0;
  {
    StoredProgram<TestType> program{folder, {.keep = 2}};
    const Size first = program.save(1).bytes;
    bytes = program.save(2).bytes;
    CHECK(first == bytes + Size{37} * 4);
    CHECK(program.store.save(2).bytes == first + Size{50} * 4);
    CHECK(program.save(3).saved);
  }
  StoredProgram<TestType> program{folder, {.keep = 2}};
  CHECK(program.store.restore().left_out == std::vector<std::string>{"spare"});
  CHECK(program.is_at(3));
  CHECK(download(program.context, program.spare) == pattern_at<float>(-1, 50));
  CHECK(program.save(4).bytes == bytes);

  // One that has gone missing is written again.
  std::filesystem::remove(files_in(folder, "constant-").at(0));
  CHECK(program.save(5).bytes > bytes);

  checkmat::copy(program.context, pattern_at<std::int32_t>(8, 37), program.mesh);
  CHECK(refusal_of([&] { return program.store.save(6, lean_contents); }) ==
        CheckpointError::Cause::not_constant);
  program.store.save_async(6, lean_contents);
  CHECK(refusal_of([&] { return program.store.wait(); }) == CheckpointError::Cause::not_constant);
  program.store.add("mesh", program.mesh);
  CHECK(program.store.save(6, lean_contents).saved);
  CHECK(files_in(folder, "constant-").size() == 2);
  CHECK(program.store.save(7, lean_contents).saved);
  CHECK(files_in(folder, "constant-").size() == 1);
}

CHECKMAT_BACKEND_TEST("store: the caller's veto stops a save, and so does its exception", "[store]") {
  const Scratch scratch;
  int verdict = 1;
  const auto veto = [&] { return verdict < 0 ? throw std::logic_error{"in the veto"} : verdict == 0; };
  StoredProgram<TestType> program{scratch.path(""), {.keep = 1, .veto = veto}};
  REQUIRE(program.save(1).saved);
  const auto files = scratch.file_count();
  verdict = 0;
  CHECK_FALSE(program.save(2).saved);
  CHECK_FALSE(program.store.save_async(2));
  verdict = -1;
  CHECK_THROWS_AS(program.save(3), std::logic_error);
  CHECK_THROWS_AS(program.store.save_async(3), std::logic_error);
  CHECK(scratch.file_count() == files);
  CHECK(program.store.restore().step == 1);
  CHECK(program.is_at(1));
}

CHECKMAT_BACKEND_TEST("store: another problem, shape or type is refused, and so is a second writer",
                      "[store]") {
  const Scratch scratch;
  const std::string folder = scratch.path("");
  const CheckpointOptions ours{.identity = "Re = 100", .keep = 1};
  {
    StoredProgram<TestType> program{folder, ours};
    REQUIRE(program.save(1).saved);
    CHECK(refusal_of([&] { return StoredProgram<TestType>{folder, ours}; }) == CheckpointError::Cause::busy);
  }
  CHECK_THROWS_WITH((StoredProgram<TestType>{folder, {.identity = "Re = 200\n"}}),
                    ContainsSubstring("it is of 'Re = 100', and this is 'Re = 200\\x0a'"));

  const auto refused = [&](const char* name, auto region, const char* cause) {
    StoredProgram<TestType> program{folder, ours};
    program.store.add(name, region);
    CHECK_THROWS_WITH(program.store.restore(), ContainsSubstring(cause));
    CHECK(refusal_of([&] { return program.store.save(2); }) == CheckpointError::Cause::mismatch);
    CHECK(program.is_at(-1));
  };
  refused("field", std::vector<double>(99),
          "'field' has 100 elements of float64, not 99 elements of float64");
  refused("field", std::vector<std::int64_t>(100), "not 100 elements of int64");
  refused("field", std::vector<float>(200), "not 200 elements of float32");
  refused("more", 1.0, "it has no region 'more'");
  refused("zest", 1.0, "it has no region 'zest'");
  CHECK_THROWS_WITH((CheckpointStore{TestType{}, folder, ours}.restore()),
                    ContainsSubstring("'field' has not been added"));
  CHECK(StoredProgram<TestType>{folder, ours}.store.restore().step == 1);
}

template <class T>
concept Addable = requires(CheckpointStore<Cpu> store, T& object) { store.add("name", object); };

static_assert(Addable<double> && Addable<std::mt19937> && Addable<std::array<int, 3>> && Addable<double[3]>);
static_assert(!Addable<double*> && !Addable<MatrixView<double, Host>> &&
              !Addable<CsrView<double, Size, Host>>);

TEST_CASE("store: misuse is refused by name", "[store]") {
  const Scratch scratch;
  const auto open = [&](CheckpointOptions options) {
    return CheckpointStore{Cpu{}, scratch.path(""), std::move(options)};
  };
  CHECK_THROWS_WITH(open({.keep = 0}), ContainsSubstring("keep: 0 is not in 1 to 1000"));
  CHECK_THROWS_WITH(open({.identity = std::string(65537, 'x')}), ContainsSubstring("identity: is longer"));
  CHECK_THROWS_WITH(open({.max_device_bytes = -1}), ContainsSubstring("max_device_bytes"));
  CHECK_THROWS_WITH((CheckpointStore{Cpu{}, ""}), ContainsSubstring("folder: is empty"));
  CHECK_THROWS_WITH((CheckpointStore{Cpu{}, scratch.file("", "a file")}),
                    ContainsSubstring("cannot make the folder"));

  auto store = open({});
  std::vector<int> both{1, 2, 3, 4};
  CHECK_THROWS_WITH(store.save(0), ContainsSubstring("has no regions"));
  CHECK_THROWS_WITH(store.add("", both), ContainsSubstring("name: must have 1 to 255 bytes"));
  CHECK_THROWS_WITH(store.add(std::string(256, 'x'), both), ContainsSubstring("name"));
  CHECK_THROWS_WITH(store.add("a", HostView<int>{nullptr, 1}), ContainsSubstring("region: is null"));
  CHECK_THROWS_WITH(store.add("a", HostView<int>{both.data(), -1}), ContainsSubstring("out of range"));
  store.add("../a", HostView<int>{both.data(), 2});
  store.add("b", HostView<int>{both.data() + 2, 2});
  CHECK_THROWS_WITH(store.save(0, {.changing = {"c"}}), ContainsSubstring("'c' has not been added"));
  CHECK_THROWS_WITH(store.save(0, {{"b"}, {"b"}}), ContainsSubstring("names region 'b' twice"));
  REQUIRE(store.save(0, {{"b"}, {"../a"}}).saved);
  CHECK_THROWS_WITH(store.add("b", both), ContainsSubstring("the first save has fixed those"));
  CHECK_THROWS_WITH(store.add("c", both), ContainsSubstring("'c' is new"));
  store.add("b", HostView<int>{both.data() + 1, 2});
  CHECK_THROWS_WITH(store.restore(), ContainsSubstring("it overlaps another"));
}

CHECKMAT_BACKEND_TEST("store: a checkpoint of format version 1 opens, whole", "[store]") {
  const Scratch scratch;
  std::filesystem::copy(stored_path("version-1/store"), scratch.path(""));
  CheckpointStore store{TestType{}, scratch.path(""), {.identity = "a stored problem"}};
  std::array<double, 3> field{};
  std::array<std::int32_t, 5> mesh{};
  std::array<std::uint8_t, 3> marks{};
  std::array<float, 2> dead{};
  store.add("field", field);
  store.add("mesh", mesh);
  store.add("marks", marks);
  store.add("dead", dead);
  const RestoreReport found = store.restore();
  CHECK((found.step == 42 && found.skipped.empty() && found.left_out == std::vector<std::string>{"dead"}));
  CHECK(field == std::array{0.1, -2.5, 1e300});
  CHECK(mesh == std::array{1, -2, 3, -4, 5});
  CHECK(marks == std::array<std::uint8_t, 3>{0, 128, 255});
}

}  // namespace
}  // namespace checkmat::test
