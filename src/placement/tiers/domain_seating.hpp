#pragma once

#include <optional>
#include <vector>

#include "berth/placement/tiers/filling.hpp"
#include "berth/placement/tiers/gang.hpp"

namespace berth {

/// Seats a gang in the tightest domain that has room for it. Of several it takes the one with the
/// least to spare, which saves the others for larger gangs.
class DomainSeating {
 public:
  /// Both must outlive the seating.
  DomainSeating(Ledger& ledger, const Network& network)
      : ledger_(ledger), network_(network), vacancies_(ledger, network) {}

  /// Exact for a gang of one crew that is not picky, and otherwise false only if `fits` is.
  bool has_room(const Gang& gang);
  /// The lowest level at which `has_room` holds.
  std::optional<int> tightest_level(Gang gang);
  /// Whether `seat` would succeed without a policy.
  bool fits(const Gang& gang);
  /// Seats all the workers, or changes nothing.
  bool seat(const Gang& gang, Taste taste, Placement& placement);

  /// The same two for a picky gang, which goes anywhere in its scope unless it `gathers`.
  bool fits_picky(const Gang& gang, bool gathers);
  bool seat_picky(const Gang& gang, bool gathers, Taste taste, Placement& placement);

  Vacancies& vacancies() { return vacancies_; }

 private:
  /// The least goes first.
  struct Candidate {
    std::int64_t parts = 0;
    Fit fit{};
    DomainId domain{};

    auto operator<=>(const Candidate&) const = default;
  };

  bool seat_as_required(const Gang& gang, Taste taste, Placement& placement);
  /// Its crews, each kept to the hardware that suits it best. Empty if there is no choice.
  Crews on_best_hardware(const Gang& gang, Taste taste);
  /// How few domains of the level that it prefers it would need, within one of `level`.
  std::optional<std::int64_t> fewest_preferred(const Gang& gang, int level);
  bool seat_at(int level, const Gang& gang, Taste taste, Placement& placement);
  void list_candidates(const Gang& gang, int level);
  void rate_candidates(const Gang& gang, int level, Taste taste);
  bool seat_in(DomainId domain, const Gang& gang, Taste taste, Placement& placement);

  Ledger& ledger_;
  const Network& network_;
  Vacancies vacancies_;
  std::vector<Candidate> candidates_;
};

}  // namespace berth
