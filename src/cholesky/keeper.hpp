#pragma once

#include <optional>
#include <sstream>

#include <checkmat/backend/cpu.hpp>
#include <checkmat/solvers/detail/cholesky_plan.hpp>

#include "cholesky/journal.hpp"
#include "cholesky/rehearsal.hpp"
#include "cholesky/workspace.hpp"

namespace checkmat::detail {

/// Takes in the matrix's values, and keeps them and the tables whole, for the time of one call.
template <Backend B, Real T>
class Keeper {
 public:
  using Flaws = typename SurveyValues<T>::Flaws;

  Keeper(CholeskyWorkspace<B, T>& work, CholeskyRehearsal<B>& rehearsal, Journal& journal)
      : work_{&work}, rehearsal_{&rehearsal}, journal_{&journal} {}

  /// Stores new values, and returns what is wrong with them; nothing if a fault prevented it. Throws
  /// InvalidArgument if they are unsymmetric, and then keeps the old ones.
  std::optional<Flaws> take(RawArray given) {
    auto& work = *work_;
    const auto survey = survey_until_sure(given);
    if (!survey) return {};
    if (survey->flaws.not_finite == no_row && survey->flaws.unsymmetric != no_row) {
      const std::string cause = describe_asymmetry(static_cast<Index>(survey->flaws.unsymmetric));
      checkmat::copy(work.context(), work.values, work.spare);
      throw InvalidArgument{"values", cause};
    }
    checkmat::copy(work.context(), work.spare, work.values);
    work.checked = work.settings().checking;
    work.inexact = survey->flaws.inexact != no_row;
    work.values_digest = survey->digests.first;
    return survey->flaws;
  }

  /// Verifies the tables and the values, and restores what is damaged. False means that it has given up.
  [[nodiscard]] bool mend() {
    auto& work = *work_;
    for (int retry = 0;; ++retry) {
      const auto seen = work.crew().run(DigestValues<T>{work.factor_seal(), work.values.data(),
                                                        work.spare.data(), work.structure().values});
      if (seen.table_damage != 0) {
        if (!restore_tables(retry)) return false;
      } else if (seen.first != work.values_digest) {
        journal_->note(
            event_of(Site::matrix_value, Action::restored, "the stored values do not match their digest"));
        if (retry >= work.settings().max_retries || seen.second != work.values_digest) return give_up();
        checkmat::copy(work.context(), work.spare, work.values);
        rehearsal_->at(values_stored);
      } else {
        return true;
      }
    }
  }

  /// Derives the exponents and the predictions from the stored values.
  Scaling scale() {
    auto& work = *work_;
    const Scaling scaling = work.crew().run(
        ScaleMatrix<T>{work.pattern(), work.matrix(), work.structure().values, work.exponents.data(),
                       work.checked ? work.predictions.data() : nullptr, work.inexact});
    rehearsal_->at(columns_predicted);
    return scaling;
  }

  /// The same again. Finished fronts fit only the exponents that they were computed with.
  [[nodiscard]] bool rescale() {
    const Scaling again = scale();
    return again.exponents == work_->scaling.exponents && again.values == work_->values_digest;
  }

  /// After tables were found damaged for the given time in a row. They are left whole even if it gives up.
  [[nodiscard]] bool restore_tables(int retry) {
    journal_->note(
        event_of(Site::matrix_index, Action::restored, "the stored tables do not match their digest"));
    const bool last = retry >= work_->settings().max_retries;
    if (retry > 0 || last) {
      work_->upload_tables();
    } else {
      restore_chunks(0, work_->structure().image.chunks());
    }
    if (last) return give_up();
    rehearsal_->at(tables_uploaded);
    return true;
  }

 private:
  using Survey = typename SurveyValues<T>::Result;

  bool give_up() {
    journal_->give_up();
    return false;
  }

  /// Finds the damaged ones among the chunks [first, end) by halving.
  // NOLINTNEXTLINE(misc-no-recursion): the depth is logarithmic
  void restore_chunks(Size first, Size end) {
    auto& work = *work_;
    const TableImage& image = work.structure().image;
    const TableSeal seal = image.chunk_seal(work.tables.data(), first, end);
    if (work.crew().run(DigestValues<T>{seal, nullptr, nullptr, 0}).table_damage == 0) return;
    if (end - first == 1) {
      work.runtime().upload(work.tables.data() + seal.first, image.data() + seal.first,
                            static_cast<std::size_t>(seal.count) * sizeof(TableWords));
      return;
    }
    restore_chunks(first, (first + end) / 2);
    restore_chunks((first + end) / 2, end);
  }

  /// Copies the values into `spare` and looks at them. A flaw counts only when it is seen twice.
  std::optional<Survey> survey_until_sure(RawArray given) {
    auto& work = *work_;
    const bool checking = work.settings().checking;
    const bool in_reach = given.on_host == std::same_as<typename B::Space, Host>;
    const auto* const source = static_cast<const T*>(given.data);
    const auto length = static_cast<Index>(given.size);
    DigestValues<T> digests{{}, nullptr, nullptr, length};
    if (checking) digests = {work.factor_seal(), work.spare.data(), in_reach ? source : nullptr, length};

    std::optional<Flaws> before;
    for (int retry = 0;;) {
      if (in_reach) work.runtime().copy(work.spare.data(), source, work.spare.size_bytes());
      if (!in_reach && length > 0) work.runtime().upload(work.spare.data(), source, work.spare.size_bytes());
      const PatternTables pattern = work.pattern();
      const Survey survey =
          work.crew().run(SurveyValues<T>{digests, pattern, {work.spare.data(), pattern.next}});
      if (!checking) return survey;
      if (survey.digests.table_damage != 0) {
        if (!restore_tables(retry++)) return {};
        continue;
      }
      const bool arrived =
          survey.digests.first == (in_reach ? survey.digests.second : host_digest(source, length));
      if (arrived && survey.flaws == before.value_or(Flaws{})) return survey;
      if (!arrived || before) {
        journal_->note(
            event_of(Site::matrix_value, Action::replayed, "the values were not read the same way twice"));
        if (retry++ >= work.settings().max_retries) {
          give_up();
          return {};
        }
      }
      if (arrived) before = survey.flaws;
    }
  }

  static Digest host_digest(const T* values, Index length) {
    const Cpu host;
    return Crew<Cpu>{host, Access::state(host)->shape(0, length)}
        .run(DigestValues<T>{{}, values, nullptr, length})
        .first;
  }

  [[nodiscard]] std::string describe_asymmetry(Index entry) const {
    const PatternTables pattern = work_->structure().pattern();
    const std::vector<T> given = download(work_->context(), work_->spare);
    const MatrixValues<T> values{given.data(), pattern.next};
    const Index i = pattern.row_of(entry);
    const Index j = pattern.columns[entry];
    std::ostringstream cause;
    cause.precision(sizeof(T) == 8 ? 15 : 7);
    cause << "the matrix is not symmetric: entry (" << i << ", " << j << ") is "
          << values.at(pattern.source(entry)) << " and entry (" << j << ", " << i << ") is "
          << values.at(pattern.mirrors[entry]) << ", counting from 0";
    if (pattern.source(entry) < 0 || pattern.mirrors[entry] < 0)
      cause << "; if only one triangle is stored, the option `triangle` must say so";
    return cause.str();
  }

  CholeskyWorkspace<B, T>* work_;
  CholeskyRehearsal<B>* rehearsal_;
  Journal* journal_;
};

}  // namespace checkmat::detail
