#pragma once

// A test of several ranks starts its own program again under mpirun, where its body runs on each.

#include <functional>
#include <string>
#include <vector>

#include <checkmat/distributed/mpi.hpp>

#include "support/scratch.hpp"
#include "support/test.hpp"

namespace checkmat::test {

inline constexpr int most_ranks = 4;

struct Launched {
  int exit_code = -1;  ///< 124 if it hung
  std::string out;
  std::string err;
};

/// The words that start `command` on so many ranks. CHECKMAT_TEST_MPIEXEC names another launcher.
[[nodiscard]] std::vector<std::string> under_mpirun(int ranks, const std::vector<std::string>& command);

/// Runs a command to its end. `meanwhile` is called once it has started.
Launched launch(std::vector<std::string> words, const std::function<void()>& meanwhile = {});

/// Runs `body` on each of four ranks, and passes if it does on all. `folder` is one that they share.
void on_ranks(const std::function<void()>& body);
[[nodiscard]] std::string shared_folder(const std::string& name);

[[nodiscard]] int rank_of(MPI_Comm communicator = MPI_COMM_WORLD);

/// Runs `body` on the first so many ranks, while the others wait.
void on_first(int ranks, const std::function<void(MPI_Comm)>& body);

/// Whether every rank has the same text.
[[nodiscard]] bool same_everywhere(MPI_Comm communicator, const std::string& text);

/// What this program's own MPI functions have seen, and are to do.
struct Wiretap {
  Size collectives = 0;
  Size damage_after = -1;  ///< so many more reductions leave whole, and the next has a bit flipped on its way
};

[[nodiscard]] Wiretap& wiretap();

}  // namespace checkmat::test

// NOLINTBEGIN(bugprone-macro-parentheses): `body` names a template
/// CHECKMAT_BACKEND_TEST, on four ranks.
#define CHECKMAT_RANKS_TEST(body, name, tags)                                       \
  template <class TestType>                                                         \
  static void body();                                                               \
  CHECKMAT_BACKEND_TEST(name, tags) { ::checkmat::test::on_ranks(body<TestType>); } \
  template <class TestType>                                                         \
  static void body()
// NOLINTEND(bugprone-macro-parentheses)
