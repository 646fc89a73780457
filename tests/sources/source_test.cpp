#include "hfm/data/source.h"

#include <numeric>

#include "hfm/arrays/array.h"
#include "hfm/codecs/codecs.h"
#include "hfm/data/survey.h"
#include "hfm/sources/file_source.h"
#include "hfm/sources/listing.h"
#include "hfm/sources/open_source.h"
#include "support/samples.h"

namespace hfm {
namespace {

using testing::ElementsAre;
using testing::ElementsAreArray;

const InputSettings kOnePixel{.width = 1, .height = 1};

/// "id label value" for each readable image.
std::vector<std::string> contents(const Source& source) {
  const ImageBatch batch = source.read_batch(Range{0, source.size()}, kOnePixel);
  std::vector<std::string> lines;
  for (size_t row = 0; row < batch.indices.size(); ++row) {
    const size_t index = batch.indices[row];
    lines.push_back(fmt::format("{} {} {}", source.id(index), source.label(index), *batch.pixels.row(row)));
  }
  return lines;
}

class Sources : public testing::Test {
 protected:
  SharedSource open(const std::vector<std::string>& names, SourceOptions options = {}) const {
    for (const std::string& name : names) options.paths.push_back(folder_ / name);
    return open_source(world_context(), options);
  }

  /// The labels of a tar file with these members.
  std::vector<std::string> labels_of(const std::vector<std::string>& names) const {
    Members members;
    for (const std::string& name : names) members.emplace_back(name, flat_png(0));
    write_tar(folder_ / "a.tar", members);
    const SharedSource source = open({"a.tar"});
    std::vector<std::string> labels;
    for (size_t i = 0; i < source->size(); ++i) labels.push_back(source->label(i));
    return labels;
  }

  ScratchFolder folder_;
};
using SourceRanks = Sources;

Members messy_members() {
  return {{"b/10.png", flat_png(1)},   {"b/2.PNG", flat_png(2)},        {"a/deep/x.y.jpg", flat_png(3)},
          {"a/bare", flat_png(4)},     {"a/._1.png", "resource fork"},  {"__MACOSX/a/1.png", flat_png(5)},
          {".git/1.png", flat_png(6)}, {"notes/README", "BM is a car"}, {"a/Thumbs.db", "?"},
          {"a/1.json", "{}"},          {"top.png", flat_png(7)}};
}

TEST_F(Sources, FoldersAreInNaturalOrderAndArchivesAsStored) {
  write_folder(folder_ / "tree", messy_members());
  EXPECT_THAT(contents(*open({"tree"})),
              ElementsAre("a/bare a 4", "a/deep/x.y.jpg a 3", "b/2.PNG b 2", "b/10.png b 1", "top.png  7"));
  write_tar(folder_ / "a.tar", messy_members());
  write_zip(folder_ / "a.zip", messy_members());
  append_gzip(folder_ / "a.tar.gz", read_file(folder_ / "a.tar"));
  std::filesystem::copy(folder_ / "a.tar.gz", folder_ / "download");
  for (const char* name : {"a.tar", "a.zip", "a.tar.gz", "download"}) {
    EXPECT_THAT(contents(*open({name})),
                ElementsAre("b/10.png b 1", "b/2.PNG b 2", "a/deep/x.y.jpg a 3", "a/bare a 4", "top.png  7"));
  }
}

TEST_F(Sources, WrappingFoldersAreNoLabels) {
  EXPECT_THAT(labels_of({"./data/v1/cat/1.png", "./data/v1/dog/day/1.png"}), ElementsAre("cat", "dog"));
  EXPECT_THAT(labels_of({"data/cat/1.png", "data/cat/2.png"}), ElementsAre("cat", "cat"));
  EXPECT_THAT(labels_of({"cat/1.png"}), ElementsAre("cat"));
  EXPECT_THAT(labels_of({"cat/a/1.png", "cats/a/1.png"}), ElementsAre("cat", "cats"));
  EXPECT_THAT(labels_of({std::string(300, 'x') + "/1.png"}), ElementsAre(std::string(300, 'x')));
  write_tar(folder_ / "0.tar", {{"all/cat/day/1.png", flat_png(1)}});
  write_tar(folder_ / "1.tar", {{"all/dog/day/1.png", flat_png(2)}});
  EXPECT_THAT(contents(*open({"{0,1}.tar"})),
              ElementsAre("0.tar/all/cat/day/1.png cat 1", "1.tar/all/dog/day/1.png dog 2"));
}

TEST_F(Sources, WebDatasetLabelsMayStandAnywhere) {
  write_tar(folder_ / "a.tar", {{"x/b.cls", "7\n"},
                                {"x/a.1.png", flat_png(1)},
                                {"x/b.left.png", flat_png(2)},
                                {"x/c.png", flat_png(3)},
                                {"x/a.1.cls", "5"}});
  EXPECT_THAT(contents(*open({"a.tar"})), ElementsAre("x/a.1.png 5 1", "x/b.left.png 7 2", "x/c.png  3"));
  EXPECT_FALSE(open({"a.tar"})->labels_are_folders());
}

TEST_F(Sources, OnlyAClassFileThatBelongsToAnImageCounts) {
  for (const size_t size : {20U, 5000U}) {
    const Members members{{"paper/style.cls", std::string(size, '%')}, {"cat/1.png", flat_png(1)}};
    write_tar(folder_ / "a.tar", members);
    write_zip(folder_ / "a.zip", members);
    for (const char* name : {"a.tar", "a.zip"}) EXPECT_THAT(contents(*open({name})), ElementsAre("cat/1.png cat 1"));
  }
  write_tar(folder_ / "a.tar", {{"1.cls", std::string(5000, '%')}, {"1.png", flat_png(1)}});
  EXPECT_THAT(refusal([&] { open({"a.tar"}); }), HasSubstr("1.cls is past the limit"));
}

TEST_F(Sources, TheLastMemberOfANameWins) {
  const Members members{{"a/1.png", flat_png(1)}, {"a/bare", flat_png(2)},    {"a/2.png", flat_png(3)},
                        {"a/1.png", flat_png(4)}, {"./a/1.png", flat_png(5)}, {"a/bare", "now text"}};
  write_tar(folder_ / "a.tar", members);
  write_zip(folder_ / "a.zip", members);
  for (const char* name : {"a.tar", "a.zip"}) {
    EXPECT_THAT(contents(*open({name})), ElementsAre("a/2.png a 3", "a/1.png a 5"));
  }
}

TEST_F(Sources, EveryCutOfAnArchiveIsRefusedByName) {
  write_tar(folder_ / "a.tar", {{"1.png", flat_png(1)}, {"2.png", flat_png(2)}});
  write_zip(folder_ / "a.zip", {{"1.png", flat_png(1)}});
  append_gzip(folder_ / "a.tgz", read_file(folder_ / "a.tar"));
  for (const std::string name : {"a.tar", "a.zip", "a.tgz"}) {
    const std::string whole = read_file(folder_ / name);
    for (size_t size = 0; size < std::min<size_t>(whole.size(), 2049); size += name == "a.tar" ? 64 : 5) {
      write_folder(folder_.path(), {{"cut-" + name, whole.substr(0, size)}});
      EXPECT_THAT(refusal([&] { open({"cut-" + name}); }), HasSubstr("cut-" + name)) << size;
    }
  }
}

TEST_F(Sources, JoinedTarFilesLoseNothing) {
  write_tar(folder_ / "a.tar", {{"1.png", flat_png(1)}});
  write_tar(folder_ / "b.tar", {{"2.png", flat_png(2)}});
  write_file(folder_ / "c.tar", read_file(folder_ / "a.tar") + read_file(folder_ / "b.tar"));
  EXPECT_THAT(contents(*open({"c.tar"})), ElementsAre("1.png  1", "2.png  2"));
}

TEST_F(Sources, ListsGivePathsLabelsAndGroups) {
  write_folder(folder_.path(), {{"images/1.png", flat_png(1)}, {"images/a, b.png", flat_png(2)}});
  write_file(folder_ / "list.csv",
             "Path,label,group\r\n\"images/a, b.png\",cat,g\r\ngone.png,cat,\r\nimages\\1.png,,\r\n");
  const SharedSource list = open({"list.csv"});
  EXPECT_THAT(contents(*list), ElementsAre("images/a, b.png cat 2", "images\\1.png  1"));
  EXPECT_EQ(list->group(0), "g");
  write_file(folder_ / "other.csv", "file,kind\n1.png,dog\n");
  EXPECT_THAT(
      contents(*open({"other.csv"}, {.path_column = "file", .label_column = "kind", .root = folder_ / "images"})),
      ElementsAre("1.png dog 1"));
  write_file(folder_ / "caffe.txt", "1 7\n");
  EXPECT_THAT(contents(*open({"caffe.txt"}, {.root = folder_ / "images"})), ElementsAre("1.png 7 1"));
  write_file(folder_ / "caffe.txt", "images/1.png 7\n");
  EXPECT_THAT(contents(*open({"caffe.txt"})), ElementsAre("images/1.png 7 1"));
  write_file(folder_ / "bare.txt", "images/1.png\n");
  EXPECT_THAT(contents(*open({"bare.txt"})), ElementsAre("images/1.png  1"));
}

TEST_F(Sources, ATableOfLabelsIsJoinedByTheNamesInIt) {
  write_folder(folder_ / "tree", {{"x/2.png", flat_png(1)}, {"x/10.png", flat_png(2)}});
  const auto with = [&](const std::string& table) {
    write_file(folder_ / "labels.csv", table);
    return contents(*open({"tree"}, {.labels = folder_ / "labels.csv"}));
  };
  for (const char* table : {"id,label\n10,dog\n2,cat\n", "label,file\ndog,10.png\nelk,3.png\ncat,2.png\n",
                            "path,label\nx/10.png,dog\nx/2.png,cat\n", "weight,label\n5,cat\n6,dog\n"}) {
    EXPECT_THAT(with(table), ElementsAre("x/2.png cat 1", "x/10.png dog 2")) << table;
  }
  EXPECT_THAT(refusal([&] { with("file,label\n10.png,dog\n3.png,cat\n"); }), HasSubstr("does not name 'x/2.png'"));
}

TEST_F(Sources, TheLabelsOfATableOfNumbersAreJoinedByItsIds) {
  const auto labels = [&](const std::string& table, const std::string& file) {
    write_file(folder_ / "t.csv", table);
    write_file(folder_ / "labels.csv", file);
    const SharedSource source = open({"t.csv"}, {.labels = folder_ / "labels.csv"});
    return source->label(0) + source->label(1) + source->label(2);
  };
  EXPECT_EQ(labels("id,v\na,1\nb,2\nc,3\n", "id,label\nc,z\na,x\nb,y\n"), "xyz");
  EXPECT_EQ(labels("id,v\n0,1\n1,2\n2,3\n", "id,label\n2,z\n0,x\n1,y\n"), "xyz");
  EXPECT_EQ(labels("sample_id,v\n7,1\n3,2\n5,3\n", "sample_id,label\n3,y\n5,z\n7,x\n"), "xyz");
  EXPECT_EQ(labels(",v\n7,1\n3,2\n5,3\n", ",label\n3,y\n5,z\n7,x\n"), "xyz");
  EXPECT_EQ(labels("id,v\na,1\na,2\nc,3\n", "id,label\na,x\na,y\nc,z\n"), "xyz");
  // An index that only counts the rows names nothing.
  EXPECT_EQ(labels(",v\n0,1\n1,2\n2,3\n", "rank,file,label\n2,a.png,x\n0,b.png,y\n1,c.png,z\n"), "xyz");
}

TEST_F(Sources, ListedFilesKeepTheirOrderAndRepeats) {
  write_folder(folder_.path(), {{"a/[1].png", flat_png(1)}, {"b/2.png", flat_png(2)}});
  const std::string one = folder_ / "a/[1].png", two = folder_ / "b/2.png";
  EXPECT_THAT(contents(*open_listed_files({}, {two, one, two})), ElementsAre(two + "  2", one + "  1", two + "  2"));
}

TEST_F(Sources, AnOptionWithoutEffectIsRefused) {
  write_folder(folder_.path(), {{"tree/a/1.png", flat_png(1)}, {"l.txt", "x\n"}});
  EXPECT_THAT(refusal([&] { open({"tree"}, {.label_column = "kind"}); }), HasSubstr("`label_column` has no effect"));
  EXPECT_THAT(refusal([&] { open({"tree"}, {.path_column = "id"}); }), HasSubstr("`path_column` has no effect"));
  EXPECT_THAT(refusal([&] { open({"tree"}, {.root = "."}); }), HasSubstr("`root` has no effect"));
  EXPECT_THAT(refusal([&] { open({"tree"}, {.labels = folder_ / "l.txt", .label_pattern = "a"}); }),
              HasSubstr("choose one"));
}

TEST_F(Sources, AccentsFromMacOsAreTheSameLetters) {
  const std::string apart = "cafe\u0301";
  const std::string whole = "caf\u00e9";
  EXPECT_THAT(labels_of({apart + "/1.png", whole + "/2.png", "caf\xe9/3.png"}), ElementsAre(whole, whole, "caf\xe9"));
  write_folder(folder_.path(), {{apart + ".png", flat_png(1)}, {"list.csv", "path,label\n" + whole + ".png," + apart}});
  EXPECT_THAT(contents(*open({"list.csv"})), ElementsAre(whole + ".png " + whole + " 1"));
}

TEST_F(Sources, ZipFilesFromWindowsHaveTheSameNames) {
  write_zip(folder_ / "a.zip", {{"caf\x82\\1.png", flat_png(1)}, {"café/2.png", flat_png(2)}});
  EXPECT_THAT(contents(*open({"a.zip"})), ElementsAre("café/1.png café 1", "café/2.png café 2"));
}

TEST_F(Sources, AJapaneseLetterThatEndsInABackslashsByteIsNoFolder) {
  for (const std::string slash : {"/", "\\"}) {
    const std::string so = "\x83\\", file = slash + "1.png";
    write_zip(folder_ / "a.zip", {{(so + "\x83t").append(file), flat_png(1)},
                                  {(so + "\x83o").append(file), flat_png(2)},
                                  {so + ".png", flat_png(3)}});
    EXPECT_THAT(classes_of(*open({"a.zip"})).of_item, ElementsAre(1, 0, -1));
  }
}

TEST_F(Sources, PatternsTakeLabelsAndGroupsFromThePath) {
  write_folder(folder_ / "tree", {{"obj12__3.png", flat_png(1)}, {"obj2__0.png", flat_png(2)}});
  const SharedSource source = open({"tree"}, {.label_pattern = R"(obj(\d+)__)", .group_pattern = R"(__\d)"});
  EXPECT_THAT(contents(*source), ElementsAre("obj2__0.png 2 2", "obj12__3.png 12 1"));
  EXPECT_EQ(source->group(1), "__3");
  EXPECT_THAT(classes_of(*source).names, ElementsAre("2", "12"));
  EXPECT_THAT(refusal([&] { open({"tree"}, {.label_pattern = "cat(.)"}); }), HasSubstr("matches no path"));
  EXPECT_THAT(refusal([&] { open({"tree"}, {.label_pattern = "(("}); }), HasSubstr("not a regular expression"));
}

TEST_F(Sources, SeveralFoldersOrImagesAreLabelledByTheirFolders) {
  write_folder(folder_.path(), {{"cat/1.png", flat_png(1)}, {"dog/1.png", flat_png(2)}});
  EXPECT_THAT(contents(*open({"cat", "dog/", "cat/"})), ElementsAre("cat/1.png cat 1", "dog/1.png dog 2"));
  EXPECT_THAT(classes_of(*open({"*/*.png"})).names, ElementsAre("cat", "dog"));
  EXPECT_THAT(classes_of(*open({"cat/1.png"})).of_item, ElementsAre(-1));
}

TEST_F(Sources, LinksAreFollowedButNotInCircles) {
  write_folder(folder_.path(), {{"tree/a/1.png", flat_png(1)}, {"elsewhere/2.png", flat_png(2)}});
  std::filesystem::create_directory_symlink("../elsewhere", folder_ / "tree/b");
  std::filesystem::create_directory_symlink("..", folder_ / "tree/a/up");
  std::filesystem::create_directory_symlink("../..", folder_ / "tree/a/higher");
  EXPECT_THAT(contents(*open({"tree"})), ElementsAre("a/1.png a 1", "b/2.png b 2"));
}

TEST_F(Sources, WhatHoldsNoImagesIsRefused) {
  write_folder(folder_.path(), {{"empty/README.md", "?"},
                                {"a.tar.xz",
                                 "\xfd"
                                 "7zXZ"}});
  EXPECT_THAT(refusal([&] { open({"empty"}); }), HasSubstr("holds no images"));
  EXPECT_THAT(refusal([&] { open({"gone"}); }), HasSubstr("gone: no such file"));
  EXPECT_THAT(refusal([&] { open({"*.zip"}); }), HasSubstr("no file matches"));
  EXPECT_THAT(refusal([&] { open({"{0..99999999999}.tar"}); }), HasSubstr("limit"));
  EXPECT_THAT(refusal([&] { open({"a.tar.xz"}); }), HasSubstr("a.tar.xz: "));
}

TEST_F(Sources, TheFingerprintFollowsTheFiles) {
  const auto fingerprints = [&] {
    return std::pair(open({"tree"})->fingerprint(), open({"tree"}, {.fingerprint_content = true})->fingerprint());
  };
  write_folder(folder_ / "tree", {{"1.pgm", "P2 1 1 9 1"}});
  const auto time = std::filesystem::last_write_time(folder_ / "tree/1.pgm");
  const auto first = fingerprints();
  EXPECT_EQ(fingerprints(), first);
  std::filesystem::last_write_time(folder_ / "tree/1.pgm", time + std::chrono::seconds(1));
  EXPECT_NE(fingerprints().first, first.first);
  EXPECT_EQ(fingerprints().second, first.second);
  write_folder(folder_ / "tree", {{"1.pgm", "P2 1 1 9 2"}});
  std::filesystem::last_write_time(folder_ / "tree/1.pgm", time);
  EXPECT_NE(fingerprints().second, first.second);
}

TEST_F(Sources, SubsetsKeepIdsAndRenumberTheUnreadable) {
  write_folder(folder_ / "tree", {{"a/0.png", flat_png(0)}, {"a/1.png", "no"}, {"b/2.png", flat_png(2)}});
  const SharedSource subset = subset_source(open({"tree"}), {2, 1, 0, 1});
  EXPECT_THAT(contents(*subset), ElementsAre("b/2.png b 2", "a/0.png a 0"));
  const auto unreadable = subset->read_batch(Range{0, 4}, kOnePixel).unreadable;
  ASSERT_EQ(unreadable.size(), 2);
  EXPECT_EQ(unreadable[0].index, 1);
  EXPECT_EQ(unreadable[1].index, 3);
}

TEST_F(Sources, ASubsetMayLoseAsManyImagesAsTheWhole) {
  for (int i = 0; i < 10; ++i) write_folder(folder_ / "tree", {{fmt::format("{}.png", i), flat_png(i)}});
  const SharedSource whole = open({"tree"}, {.max_unreadable = 0.2});
  const SharedSource part = subset_source(whole, {0, 1, 2, 3, 4});
  EXPECT_DOUBLE_EQ(part->max_unreadable() * 5, 2);
  EXPECT_DOUBLE_EQ(subset_source(part, {0, 1, 2})->max_unreadable() * 3, 2);
  EXPECT_EQ(subset_source(whole, {0})->max_unreadable(), 1);
}

TEST_F(Sources, ArraysOfAnyScaleAndLayoutGiveTheSamePixels) {
  const Image planes = noise_image({3, 5, 6});
  const auto check = [&]<class T>(T unit, bool planes_first) {
    std::vector<T> values;
    for (size_t i = 0; i < 90; ++i) values.push_back(T(unit * planes.pixels[planes_first ? i : i % 3 * 30 + i / 3]));
    const Array array =
        Array::of(values.data(), planes_first ? std::vector<size_t>{1, 3, 5, 6} : std::vector<size_t>{1, 5, 6, 3});
    write_file(folder_ / "a.npy", npy_header(array.dtype, array.shape) + array.bytes);
    const ImageBatch batch = open({"a.npy"})->read_batch(Range{0, 1}, {.width = 6, .height = 5, .color = Color::rgb});
    EXPECT_THAT(batch.pixels.bytes, ElementsAreArray(planes.pixels)) << array.dtype;
  };
  for (const bool planes_first : {false, true}) {
    check(uint8_t{1}, planes_first);
    check(uint16_t{257}, planes_first);
    check(int64_t{1}, planes_first);
    check(1.0F / 255, planes_first);
    check(1.0, planes_first);
  }
}

TEST_F(Sources, ASurveyFindsSizesColourMasksAndDepth) {
  Image cut_out = noise_image({3, 4, 4});
  cut_out.mask.assign(16, 200);
  write_folder(
      folder_ / "tree",
      {{"1.png", flat_png(1)}, {"2.png", encode_png(cut_out)}, {"3.pgm", "P2 1 1 65535 900"}, {"4.png", "no"}});
  const Survey survey = open({"tree"})->survey();
  EXPECT_EQ(survey.width, 4);
  EXPECT_FALSE(survey.same_size);
  EXPECT_TRUE(survey.color);
  EXPECT_DOUBLE_EQ(survey.masked, 1.0 / 3);
  EXPECT_TRUE(survey.deep && survey.bytes);
  EXPECT_EQ(survey.values.high, 900);
}

TEST_F(Sources, APngIsInColourIfAnyPixelIs) {
  const Image grey = noise_image({1, 5, 6});
  for (size_t tinted = 0; tinted <= 30; ++tinted) {
    Image image({3, 5, 6});
    for (int plane = 0; plane < 3; ++plane) std::ranges::copy(grey.pixels, image.plane(plane));
    if (tinted < 30) image.plane(int(tinted % 3))[tinted] ^= 1;
    write_folder(folder_.path(), {{"a.png", encode_png(image)}});
    const Traits traits = open({"a.png"})->traits(0);
    EXPECT_EQ(std::tuple(traits.width, traits.height, traits.color), std::tuple(6, 5, tinted < 30)) << tinted;
  }
}

TEST_F(SourceRanks, AFullSurveyMissesNoImage) {
  Members members;
  for (int i = 0; i < 1200; ++i) members.emplace_back(fmt::format("{}.png", i), flat_png(1));
  members[1].second = encode_png(noise_image({3, 4, 4}));
  members[601].second = "P2 1 1 65535 900";
  members[1199].second = "P2 1 1 65535 4000";
  mpi_world().on_root([&] { write_tar(folder_ / "a.tar", members); });
  const Survey survey = survey_all(world_context(), *open({"a.tar"}));
  EXPECT_EQ(std::tuple(survey.width, survey.height, survey.same_size), std::tuple(4, 4, false));
  EXPECT_TRUE(survey.color);
  EXPECT_EQ(survey.values, (ValueSpan{900, 4000}));
}

TEST_F(SourceRanks, EveryRankSeesAllOfUnevenShards) {
  std::vector<std::string> expected;
  for (int shard = 0; shard < 12; ++shard) {
    Members members;
    for (int i = 0; i < shard * 7 % 20; ++i) {
      members.emplace_back(fmt::format("all/{}/{}.png", i % 3, i), flat_png(shard * 20 + i));
      expected.push_back(fmt::format("s{:02}.tar/all/{}/{}.png {} {}", shard, i % 3, i, i % 3, shard * 20 + i));
    }
    mpi_world().on_root([&] { write_tar(folder_ / fmt::format("s{:02}.tar", shard), members); });
  }
  for (const char* name : {"s{00..11}.tar", "s*.tar", "."}) EXPECT_EQ(contents(*open({name})), expected) << name;
  EXPECT_EQ(open({"s01.tar"})->size(), 7);
  std::string fingerprint = open({"."})->fingerprint();
  mpi_world().broadcast(fingerprint);
  EXPECT_EQ(fingerprint, open({"."})->fingerprint());
  mpi_world().on_root([&] { std::filesystem::resize_file(folder_ / "s11.tar", 2048); });
  EXPECT_THAT(refusal([&] { open({"."}); }), HasSubstr("s11.tar: the tar file is cut short"));
}

TEST(Listing, GivesBackEachEntryFromFewBytes) {
  const auto entry = [](size_t i) {
    return Entry{.name = fmt::format("train/class{}/{:07}.jpg", i / 100, i),
                 .label = i % 7 == 0 ? "" : "cat",
                 .place = {.offset = i << 20, .size = i % 5 * 1000}};
  };
  Listing listing;
  for (size_t i = 0; i < 1000; ++i) listing.add(entry(i));
  for (size_t i = 0; i < 1000; ++i) {
    const auto fields = [](const Entry& e) { return std::tuple(e.name, e.label, e.place.offset, e.place.size); };
    ASSERT_EQ(fields(listing[i]), fields(entry(i)));
  }
  EXPECT_LT(listing.bytes().size(), 25 * listing.size());
}

}  // namespace
}  // namespace hfm
