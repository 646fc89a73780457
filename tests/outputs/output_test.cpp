#include "hfm/outputs/output.h"

#include "support/testing.h"

namespace hfm {
namespace {

const Provenance kFirstRun{"classify", {{"model", "a"}, {"images", "x"}}};
const Provenance kSecondRun{"classify", {{"model", "b"}, {"images", "x"}}};

TEST(OutputRanks, AFileIsReplacedOnlyByItsOwnMakingOrByForce) {
  const ScratchFolder folder;
  const Group world = mpi_world();
  const auto attempt = [&](const char* name, const Provenance& provenance, bool force = false) {
    return refusal([&] {
      const FileOutput output({world}, {folder / name, force}, provenance);
      world.on_root([&] {
        write_file(folder / name, provenance.facts.at("model"));
        output.finish();
      });
    });
  };
  EXPECT_EQ(attempt("p.csv", kFirstRun), "not refused");
  EXPECT_EQ(attempt("p.csv", kFirstRun), "not refused");
  EXPECT_THAT(attempt("p.csv", kSecondRun), HasSubstr("made with another model;"));
  EXPECT_EQ(read_file(folder / "p.csv"), "a");
  EXPECT_EQ(attempt("p.csv", kSecondRun, true), "not refused");

  world.on_root([&] {
    write_file(folder / "mine.csv", "precious");
    write_file(folder / "mine.csv.pieces/piece-0", "from a run that failed");
    write_file(folder / "p.csv", "corrected");
    write_file(folder / "notes.json", "{}");
    write_file(folder / "listed.unreadable.csv", "mine");
  });
  EXPECT_THAT(attempt("p.csv", kSecondRun), HasSubstr("was changed after"));
  EXPECT_THAT(attempt("mine.csv", kFirstRun), HasSubstr("is there already"));
  EXPECT_THAT(attempt("listed", kFirstRun), HasSubstr("listed.unreadable.csv is there already"));
  EXPECT_THAT(attempt("notes", kFirstRun), HasSubstr("notes.json is there already"));
  EXPECT_THAT(attempt("mine.csv/inner", kFirstRun), HasSubstr("is not a folder"));
}

TEST(Output, AFolderKeepsFilesThatAreNotOurs) {
  const ScratchFolder folder;
  const auto claim = [&](const Path& path, const Provenance& provenance, bool force = false) {
    return refusal([&] { FolderOutput({}, {path, force}, provenance, {"ours"}); });
  };
  EXPECT_EQ(claim(folder / "unused", kFirstRun), "not refused");
  EXPECT_FALSE(std::filesystem::exists(folder / "unused"));

  write_file(folder / "theirs", "");
  EXPECT_EQ(claim(folder.path(), kFirstRun), "not refused");
  write_file(folder / "ours", "put there by hand");
  EXPECT_THAT(claim(folder.path(), kFirstRun), HasSubstr("ours is there already"));
  {
    const FolderOutput output({}, {folder.path(), true}, kFirstRun, {"ours"});
    EXPECT_THAT(claim(folder.path(), kFirstRun, true), HasSubstr("another hfm process"));
    write_file(folder / "ours", "");
  }
  EXPECT_EQ(claim(folder.path(), kFirstRun), "not refused");
  EXPECT_THAT(claim(folder.path(), kSecondRun), HasSubstr("`force`"));
  EXPECT_TRUE(std::filesystem::exists(folder / "ours"));
  EXPECT_EQ(claim(folder.path(), kSecondRun, true), "not refused");
  EXPECT_FALSE(std::filesystem::exists(folder / "ours"));
  EXPECT_TRUE(std::filesystem::exists(folder / "theirs"));
}

}  // namespace
}  // namespace hfm
