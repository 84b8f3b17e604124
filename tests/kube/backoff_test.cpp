#include "berth/kube/client/backoff.hpp"

#include <set>

#include <gmock/gmock.h>

namespace berth::kube {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::Ge;
using testing::Le;

TEST(Backoff, DoublesUpToItsLimitUntilReset) {
  Backoff backoff(100ms, 500ms);
  for (const int most : {100, 200, 400, 500, 500}) {
    EXPECT_THAT(backoff.next().count(), AllOf(Ge(most / 2), Le(most)));
  }
  backoff.reset();
  EXPECT_LE(backoff.next(), 100ms);
}

TEST(Backoff, DiffersBetweenClients) {
  std::set<Backoff::Pause> pauses;
  for (int i = 0; i < 20; ++i) pauses.insert(Backoff(1h, 1h).next());
  EXPECT_GT(pauses.size(), 10U);
}

}  // namespace
}  // namespace berth::kube
