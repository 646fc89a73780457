#include "hfm/outputs/bounded_store.h"

#include "support/testing.h"

namespace hfm {
namespace {

Bundle stage_of(char letter) { return {.texts = {{"text", std::string(10000, letter)}}}; }

uint64_t folder_bytes(const Path& folder) {
  uint64_t bytes = 0;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) bytes += entry.file_size();
  return bytes;
}

TEST(Store, AnotherProcessFindsWhatWasKept) {
  const ScratchFolder folder;
  bounded_store(folder.path(), 1000000, 0)->keep("a/key", stage_of('a'));
  const auto other = bounded_store(folder.path(), 1000000, 0);
  ASSERT_NE(other->find("a/key"), nullptr);
  EXPECT_EQ(other->find("a/key")->texts, stage_of('a').texts);
  EXPECT_EQ(other->find("b"), nullptr);
}

TEST(Store, MemoryForgetsWhatWasUsedLongestAgo) {
  const ScratchFolder folder;
  const auto store = bounded_store(folder.path(), 0, 25000);
  store->keep("a", stage_of('a'));
  store->keep("b", stage_of('b'));
  EXPECT_NE(store->find("a"), nullptr);
  store->keep("c", stage_of('c'));
  EXPECT_NE(store->find("a"), nullptr);
  EXPECT_EQ(store->find("b"), nullptr);
  EXPECT_EQ(folder_bytes(folder.path()), 0U);
}

TEST(Store, TheFolderKeepsToItsLimitAndSparesOtherFiles) {
  const ScratchFolder folder;
  write_file(folder / "notes.npz", "");
  const auto store = bounded_store(folder.path(), 35000, 0);
  for (char letter = 'a'; letter <= 'j'; ++letter) {
    store->keep({letter}, stage_of(letter));
    EXPECT_LE(folder_bytes(folder.path()), 35000U);
    EXPECT_NE(store->find({letter}), nullptr);
  }
  EXPECT_TRUE(std::filesystem::exists(folder / "notes.npz"));
}

TEST(Store, WhatAKilledWriterLeftIsRemovedOnceItIsOld) {
  const ScratchFolder folder;
  const AtomicFile abandoned(folder / "a");
  const Path left = std::filesystem::directory_iterator(folder.path())->path();
  bounded_store(folder.path(), 1000000, 0)->keep("a", stage_of('a'));
  ASSERT_TRUE(std::filesystem::exists(left));
  std::filesystem::last_write_time(left, std::filesystem::last_write_time(left) - std::chrono::hours(2));
  bounded_store(folder.path(), 1000000, 0)->keep("b", stage_of('b'));
  EXPECT_FALSE(std::filesystem::exists(left));
}

TEST(Store, ADamagedEntryIsAMiss) {
  const ScratchFolder folder;
  const auto store = bounded_store(folder.path(), 1000000, 0);
  store->keep("a", stage_of('a'));
  const Path file = std::filesystem::directory_iterator(folder.path())->path();
  std::string bytes = read_file(file);
  bytes[bytes.size() / 2] ^= 1;
  write_file(file, bytes);
  EXPECT_EQ(store->find("a"), nullptr);
}

}  // namespace
}  // namespace hfm
