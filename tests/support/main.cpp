#include <gtest/gtest.h>

#include "parallel/session.h"

int main(int argc, char** argv) {
  hfm::Session session;
  session.claim_threads(2);
  testing::InitGoogleTest(&argc, argv);
  const bool passed = RUN_ALL_TESTS() == 0;
  return session.finish(passed ? hfm::Failure() : hfm::Failure{1, "tests failed"});
}
