#pragma once

// The groups of options that the commands share, and how their values are read.

#include <algorithm>
#include <charconv>
#include <concepts>
#include <functional>
#include <limits>
#include <ranges>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include <CLI/CLI.hpp>

#include "options.hpp"

namespace checkmat::cli::parsing {

using Names = std::vector<std::string>;

/// The whole of `text` as a decimal number. Unlike CLI11's own, it takes no NaN and no "010" for eight.
template <class T>
  requires std::integral<T> || std::floating_point<T>
T number(const std::string& option, std::string_view text, T low, T high = std::numeric_limits<T>::max()) {
  T value{};
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc{} && stop == text.data() + text.size() && value >= low && value <= high)
    return value;
  std::ostringstream cause;
  cause << '\'' << text << "' is not a " << (std::integral<T> ? "whole" : "finite") << " number from " << low;
  if (std::integral<T> || high < std::numeric_limits<T>::max()) cause << " to " << high;
  throw CLI::ValidationError{option, cause.str()};
}

inline std::string joined(const Names& names) {
  std::string text;
  for (const std::string& name : names) text.append(text.empty() ? "" : "|").append(name);
  return text;
}

inline std::size_t choose(const std::string& option, const std::string& text, const Names& names) {
  const auto found = std::ranges::find(names, text);
  if (found != names.end()) return static_cast<std::size_t>(found - names.begin());
  throw CLI::ValidationError{option, std::string{"'"} + text + "' is not available: choose " + joined(names)};
}

Names names_of(const std::ranges::range auto& values) {
  Names names;
  for (const auto value : values) names.emplace_back(to_string(value));
  return names;
}

inline Names commands_of(const CLI::App& parent) {
  Names names;
  for (const CLI::App* command : parent.get_subcommands({})) names.push_back(command->get_name());
  return names;
}

/// Declares the options of one command.
class Declare {
 public:
  Declare(CLI::App& parent, const char* name, const char* help, Command command, Options& options)
      : app_{parent.add_subcommand(name, help)}, options_{&options} {
    app_->add_flag("--json", options.json, "Print one JSON object on standard output");
    app_->callback([&options, command] { options.command = command; });
  }

  Declare& matrix(const char* name, const char* fallback = nullptr) {
    CLI::Option* option =
        app_->add_option(name, options_->matrix,
                         "A Matrix Market or Harwell-Boeing file, or poisson2d:N, poisson3d:N, box27:N, "
                         "box27x3:N, shuffled3d:N, circuit:N or rmat:SCALE");
    option->type_name("");
    if (fallback == nullptr) {
      option->required();
    } else {
      option->default_str(fallback);
      app_->preparse_callback([options = options_, fallback](std::size_t) { options->matrix = fallback; });
    }
    return *this;
  }

  /// The default depends on the device, so the command sets it.
  Declare& operands() {
    app_->add_option("MATRIX", options_->matrix,
                     "FAMILY:N or FAMILY:MxNxK, or a matrix to multiply by its transpose "
                     "(normal:256; on a GPU, normal:2048)")
        ->type_name("");
    return *this;
  }

  Declare& file(const std::string& name, std::optional<std::string>& path, const char* help) {
    text(name, "FILE", help, [name, &path](const std::string& given) {
      if (given.empty()) throw CLI::ValidationError{name, "is empty"};
      path = given;
    })->required(!name.starts_with('-'));
    return *this;
  }

  Declare& trials() {
    bounded("--trials", options_->trials, Size{1}, "Trials in which a fault fires (1000)");
    return *this;
  }

  Declare& product(const Names& precisions) {
    Options& o = *options_;
    device("Where to run (auto: the first GPU, if any)");
    named("--precision", precisions, "The precision of the operands and the result (f64)", o.precision);
    app_->add_flag("--no-check", o.no_check, "Turn checking off");
    return *this;
  }

  Declare& screening(const Names& precisions) {
    bounded("--seconds", options_->seconds, 1e-3, "How long each device is under load (60)", 1e7);
    device("What to screen (auto and cuda: every GPU)");
    named("--precision", precisions, "Screen this precision alone (all)", options_->only_precision);
    return *this;
  }

  Declare& sparse() {
    Options& o = *options_;
    choice("--format", {"auto", "hyb", "csr"}, "How a sparse matrix is stored (auto)", [&o](std::size_t k) {
      o.sparse.format = std::array{Format::automatic, Format::hyb, Format::csr}.at(k);
    });
    bounded("--ell-width", o.sparse.ell_width, 0,
            "The most entries of a row in HYB's ELL part (the cheapest)", 256);
    return *this;
  }

  Declare& cooperation() {
    app_->add_flag_callback(
        "--cooperate", [o = options_] { o->sparse.cooperation = Cooperation::always; },
        "Sum HYB's COO part on CPU threads");
    return *this;
  }

  Declare& dense() {
    GemmOptions& gemm = options_->gemm;
    app_->add_flag("--strict", gemm.strict, "Check an f16 or bf16 product before it is rounded to 16 bits");
    choice("--check", {"auto", "checksums", "twice"}, "How a dense product is checked (auto)",
           [&gemm](std::size_t k) {
             gemm.check = std::array{GemmCheck::automatic, GemmCheck::checksums, GemmCheck::twice}.at(k);
           })
        ->excludes("--no-check");
    return *this;
  }

  /// Comes after trials() and faults().
  Declare& dense_trials() {
    Options& o = *options_;
    bounded("--beta", o.beta, -1e3, "Compute C = AB + beta C (0)", 1e3);
    app_->add_flag("--async", o.async, "Use the asynchronous form of the product");
    bounded("--sweep-bits", o.trials_per_bit, Size{1},
            "Flip each bit of the result N times, for detection rates", Size{1000000})
        ->excludes("--trials", "--inject", "--site", "--persistent");
    return *this;
  }

  /// The first method is the default.
  Declare& solver(const Names& methods) {
    Options& o = *options_;
    const bool pcg = methods.front() == "pcg";
    const bool cholesky = methods.back() == "cholesky";
    const auto help = [&](const std::string& of_pcg, const std::string& of_cholesky) {
      return pcg && cholesky ? "pcg: " + of_pcg + "\ncholesky: " + of_cholesky : pcg ? of_pcg : of_cholesky;
    };
    if (methods.size() > 1) named("--method", methods, "The solver (" + methods.front() + ")", o.method);
    bounded("--rtol", o.rtol, 0.0,
            help("Stop at |b - Ax| <= max(rtol |b|, atol) (f64: 1e-8, f32: 1e-5)",
                 "The backward error to accept (f64: 1e-14, f32: 1e-5)"));
    bounded("--max-iterations", o.max_iterations, Size{0},
            help("The iteration limit (10 x rows, at least 1000)", "The most refinements of x (10)"));
    if (pcg) {
      named("--precond", {"none", "jacobi", "block-jacobi", "chebyshev", "amg", "cholesky-f32"},
            "PCG's preconditioner (jacobi)", o.preconditioner);
      bounded("--block-size", o.block_size, 1, "The rows of a block (block-jacobi: 4) or of a node (amg: 1)",
              32);
      bounded("--atol", o.atol, 0.0, "PCG's absolute tolerance (0)");
      bounded("--check-interval", o.check_interval, 1, "PCG's iterations between verified snapshots (50)",
              10000);
    }
    if (cholesky) {
      named("--ordering", {"nested-dissection", "natural"}, "Cholesky's order of rows (nested-dissection)",
            o.ordering);
    }
    return *this;
  }

  Declare& checkpoints() {
    CLI::Option* folder = text("--checkpoint", "DIR", "Save PCG's state in this folder, and resume from it",
                               [o = options_](const std::string& given) {
                                 if (given.empty()) throw CLI::ValidationError{"--checkpoint", "is empty"};
                                 o->checkpoint = given;
                               });
    bounded("--checkpoint-every", options_->checkpoint_every, Size{1}, "PCG's iterations between checkpoints")
        ->needs(folder);
    return *this;
  }

  /// Comes after faults().
  Declare& phases(bool campaign) {
    CLI::Option* phase = named("--phase", {"factor", "solve"},
                               "The part of Cholesky that faults strike (both)", options_->phase);
    if (!campaign) phase->needs("--inject");
    return *this;
  }

  /// In a campaign each of these narrows the faults by itself; elsewhere they qualify --inject.
  Declare& faults(const std::ranges::range auto& sites, bool campaign) {
    Options& o = *options_;
    Names kinds = names_of(all_kinds);
    kinds.emplace_back("persistent");
    if (app_->get_name() == "gemm") kinds.emplace_back("none");
    CLI::Option* inject = text(
        "--inject", "KIND[:COUNT]", "Inject faults: " + joined(kinds), [&o, kinds](const std::string& given) {
          const std::size_t colon = given.find(':');
          const std::size_t k = choose("--inject", given.substr(0, colon), kinds);
          o.fault_free = kinds[k] == "none";
          o.inject = true;
          o.faults.kind = k < all_kinds.size() ? all_kinds.at(k) : FaultKind::bit;
          o.faults.persistent = o.faults.persistent || k == all_kinds.size();
          if (colon != std::string::npos)
            o.faults.count = number("--inject", given.substr(colon + 1), 0, FaultOptions::max_count);
        });
    CLI::Option* site = choice("--site", names_of(sites), "Where faults strike (anywhere)",
                               [&o, sites](std::size_t k) { o.faults.site = sites.at(k); });
    CLI::Option* persistent = app_->add_flag_callback(
        "--persistent", [&o] { o.faults.persistent = true; }, "A fault comes back in every step and retry");
    if (!campaign) {
      site->needs(inject);
      persistent->needs(inject);
    }
    bounded("--seed", o.faults.seed, std::uint64_t{0}, "One seed gives one sequence of faults (1)");
    return *this;
  }

 private:
  void device(const std::string& help) {
    text("--device", "auto|cpu|cuda[:N]", help, [&o = *options_](const std::string& given) {
      o.any_device = given == "auto";
      o.numbered_gpu = given.starts_with("cuda:");
      if (o.numbered_gpu) {
        o.gpu = number("--device", given.substr(given.find(':') + 1), 0);
      } else if (choose("--device", given, {"auto", "cpu", "cuda", "cuda:N"}) == 2) {
        o.gpu = 0;
      }
    });
  }

  CLI::Option* text(const std::string& name, const std::string& type, const std::string& help,
                    const std::function<void(const std::string&)>& take) {
    const CLI::callback_t callback = [take](const CLI::results_t& given) {
      take(given.at(0));
      return true;
    };
    return app_->add_option(name, callback, help)->type_name(type);
  }

  CLI::Option* choice(const std::string& name, const Names& names, const std::string& help,
                      const std::function<void(std::size_t)>& take) {
    return text(name, joined(names), help,
                [=](const std::string& given) { take(choose(name, given, names)); });
  }

  CLI::Option* named(const std::string& name, const Names& names, const std::string& help,
                     std::string& value) {
    return choice(name, names, help, [names, &value](std::size_t k) { value = names[k]; });
  }

  template <std::totally_ordered T, std::constructible_from<T> Value>
  CLI::Option* bounded(const std::string& name, Value& value, T low, const std::string& help,
                       T high = std::numeric_limits<T>::max()) {
    return text(
        name, std::integral<T> ? "N" : "X", help,
        [name, low, high, &value](const std::string& given) { value = number(name, given, low, high); });
  }

  CLI::App* app_;
  Options* options_;
};

}  // namespace checkmat::cli::parsing
