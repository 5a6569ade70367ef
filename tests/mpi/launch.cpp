#include "launch.hpp"

#include <array>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <thread>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace checkmat::test {
namespace {

constexpr const char* folder_variable = "CHECKMAT_TEST_RANKS_FOLDER";

/// A waiting rank gives its core to the others.
void sleep_at_barrier() {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0;)
    std::this_thread::sleep_for(std::chrono::microseconds{200});
}

void run_as_rank(const std::function<void()>& body) {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  try {
    CAPTURE(rank_of());
    body();
  } catch (const std::exception& error) {
    std::cerr << "rank " << rank_of() << " threw: " << error.what() << '\n';
    throw;  // its exit without MPI_Finalize ends the job
  }
  MPI_Finalize();
}

}  // namespace

std::vector<std::string> under_mpirun(int ranks, const std::vector<std::string>& command) {
  const char* chosen = std::getenv("CHECKMAT_TEST_MPIEXEC");
  std::vector<std::string> words{
      "timeout", "--kill-after=5", "1200", "env", "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1",
      "ASAN_OPTIONS=detect_leaks=0",  // MPI keeps memory to the end
      // Open MPI: more ranks than cores, as root, and on this machine alone.
      "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", "OMPI_MCA_rmaps_base_oversubscribe=1",
      "OMPI_MCA_hwloc_base_binding_policy=none", "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe",
      "OMPI_MCA_mpi_yield_when_idle=1", "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader",
      "OMPI_MCA_btl_vader_single_copy_mechanism=none", "OMPI_MCA_odls_base_sigkill_timeout=0",
      chosen != nullptr ? chosen : CHECKMAT_MPIEXEC, "-n", std::to_string(ranks)};
  words.insert(words.end(), command.begin(), command.end());
  return words;
}

Launched launch(std::vector<std::string> words, const std::function<void()>& meanwhile) {
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  const Scratch scratch;
  const std::array files{std::string{"/dev/null"}, scratch.file("", "out"), scratch.file("", "err")};
  posix_spawn_file_actions_t actions{};
  posix_spawn_file_actions_init(&actions);
  for (int stream = 0; const std::string& file : files)
    posix_spawn_file_actions_addopen(&actions, stream++, file.c_str(), O_RDWR, 0);
  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  REQUIRE(error == 0);
  if (meanwhile) meanwhile();
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, content_of(files[1]), content_of(files[2])};
}

void on_ranks(const std::function<void()>& body) {
  if (std::getenv(folder_variable) != nullptr) {
    run_as_rank(body);
    return;
  }
  std::string filter;
  for (const char letter : Catch::getResultCapture().getCurrentTestName())
    filter += (letter == ',' ? "\\" : "") + std::string{letter};
  const Scratch scratch;
  const Launched ranks =
      launch(under_mpirun(most_ranks, {"env", folder_variable + ("=" + scratch.path("")),
                                       std::filesystem::read_symlink("/proc/self/exe").string(), filter}));
  std::cout << ranks.out << ranks.err;
  REQUIRE(ranks.exit_code == 0);
}

std::string shared_folder(const std::string& name) {
  const char* folder = std::getenv(folder_variable);
  REQUIRE(folder != nullptr);
  return folder + name;
}

int rank_of(MPI_Comm communicator) {
  int rank = 0;
  MPI_Comm_rank(communicator, &rank);
  return rank;
}

void on_first(int ranks, const std::function<void(MPI_Comm)>& body) {
  CAPTURE(ranks);
  MPI_Comm first = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank_of() < ranks ? 0 : MPI_UNDEFINED, 0, &first);
  if (first != MPI_COMM_NULL) {
    body(first);
    MPI_Comm_free(&first);
  }
  sleep_at_barrier();
}

bool same_everywhere(MPI_Comm communicator, const std::string& text) {
  const std::uint64_t hash = std::hash<std::string>{}(text);
  std::array words{hash, ~hash};
  MPI_Allreduce(MPI_IN_PLACE, words.data(), 2, MPI_UINT64_T, MPI_BAND, communicator);
  return words[0] == ~words[1];
}

Wiretap& wiretap() {
  static Wiretap tap;
  return tap;
}

}  // namespace checkmat::test

// MPI's profiling interface: these take the place of its own, which stay at hand as PMPI_.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int MPI_Iallreduce(const void* from, void* to, int count, MPI_Datatype type, MPI_Op op, MPI_Comm communicator,
                   MPI_Request* request) {
  static std::vector<char> damaged;
  checkmat::test::Wiretap& tap = checkmat::test::wiretap();
  ++tap.collectives;
  if (tap.damage_after-- == 0) {
    int bytes = 0;
    MPI_Type_size(type, &bytes);
    damaged.assign(static_cast<const char*>(from), static_cast<const char*>(from) + bytes);
    damaged[9] ^= 1;
    from = damaged.data();
  }
  return PMPI_Iallreduce(from, to, count, type, op, communicator, request);
}

int MPI_Allreduce(const void* from, void* to, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm communicator) {
  ++checkmat::test::wiretap().collectives;
  return PMPI_Allreduce(from, to, count, type, op, communicator);
}

int MPI_Ibarrier(MPI_Comm communicator, MPI_Request* request) {
  ++checkmat::test::wiretap().collectives;
  return PMPI_Ibarrier(communicator, request);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
