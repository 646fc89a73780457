#include "hfm/tables/label_files.h"

#include "hfm/data/labels.h"
#include "support/testing.h"

namespace hfm {
namespace {

using Ids = std::vector<std::string>;

/// The labels with bars between them, or the refusal.
std::string labels_for(const Ids& ids, const std::string& text, const ColumnChoice& choice = {}, bool named = true) {
  const ScratchFolder folder;
  write_file(folder / "l", text);
  try {
    const IdOf id_of = [&](size_t item) { return ids[item]; };
    return joined(read_labels({}, folder / "l", {"set", ids.size(), named ? id_of : IdOf()}, choice).labels, "|");
  } catch (const InputError& error) {
    return error.what();
  }
}

const Ids kImages{"01.png", "02.png", "my 3.png"};

TEST(LabelFiles, AreReadAsDataSetsShipThem) {
  for (const char* text : {
           "my 3.png big cat\n01.png big cat\n02.png dog\n",
           "# A comment\n\"02.png\" \"dog\"\n\"01.png\" \"big cat\"\n\"my 3.png\"  \"big cat\"\n",
           "02.png\tdog\n01.png\tbig cat\nmy 3.png\tbig cat\n",
           "dog,02.png\nbig cat,01.png\nbig cat,my 3.png\n",
           "2,dog\n1,big cat\nmy 3,big cat\n",
           "sample,breed\n2,dog\n1,big cat\nmy 3,big cat\n",
           ",id,breed\n0,2,dog\n1,1,big cat\n2,my 3,big cat\n",
           "id,file,class\n1,02.png,dog\n2,01.png,big cat\n3,my 3.png,big cat\n",
           "filename, big cat, dog\n02.png, 0, 1\n01.png, 1, 0\nmy 3.png, 1, 0\n",
           "image,dog,big cat\n02,1.0,0.0\n01,False,True\nmy 3,,1\nother,1,0\n",
           "big cat\ndog\nbig cat\n",
       }) {
    EXPECT_EQ(labels_for(kImages, text), "big cat|dog|big cat") << text;
  }
  for (const char* text : {"2 1\n1 0\n", "02.png 0 1\n01.png 1 0\n", "id,target\n2,1.0\n1,0.0\n", "2;1,0\n1;0,0\n",
                           "image label\n02.png 1\n01.png 0\n"}) {
    EXPECT_EQ(labels_for(kImages, text), "0|1|") << text;
  }
}

TEST(LabelFiles, ALabelIsNeverTakenForAHeadingOrAName) {
  EXPECT_EQ(labels_for(kImages, "target\nother\ntarget\n"), "target|other|target");
  EXPECT_EQ(labels_for(kImages, "2\n1\n1\n"), "2|1|1");
  EXPECT_EQ(labels_for(kImages, "class 2\nclass 1\nclass 1\n"), "class 2|class 1|class 1");
  EXPECT_EQ(labels_for({"a.png", "b.png"}, "b,cat\na,dog\n"), "dog|cat");
  EXPECT_EQ(labels_for(kImages, "01.png,\n02.png,dog\nmy 3.png,cat\n"), "|dog|cat");
}

TEST(LabelFiles, WhatHasTwoReadingsNamesTheOptionThatDecides) {
  const Ids two{"1.png", "2.png"};
  const std::string rivals = "left,right,label\n2,1,x\n1,2,y\n2,1,x\n";
  EXPECT_THAT(labels_for(two, "left,right,label\n2.png,1.png,x\n1.png,2.png,y\n"),
              HasSubstr("choose with `path_column`"));
  EXPECT_EQ(labels_for(two, rivals, {"left"}), "y|x");
  const std::string shifted = "id,label\n0,x\n1,y\n";
  EXPECT_THAT(labels_for(two, shifted), HasSubstr("`path_column` none"));
  EXPECT_EQ(labels_for(two, shifted, {"none"}), "x|y");
  EXPECT_EQ(labels_for(two, shifted, {"id"}), "y|");
  const std::string shuffled = "id,label\n1,x\n0,y\n";
  EXPECT_THAT(labels_for(two, shuffled, {}, false), HasSubstr("in another order"));
  EXPECT_EQ(labels_for(two, shuffled, {"id"}, false), "y|x");
  const std::string attributes = "file,old,tall\n1.png,1,1\n2.png,0,1\n";
  EXPECT_THAT(labels_for(two, attributes), HasSubstr("`label_column`"));
  EXPECT_EQ(labels_for(two, attributes, {"", "old"}), "1|0");
}

TEST(LabelFiles, NamesAreNeverPassedOverForTheOrder) {
  const Ids images{"img_1.png", "img_2.png"};
  EXPECT_THAT(labels_for(images, "id,label\n2,x\n1,y\n"), HasSubstr("has names such as '2', but set has 'img_1.png'"));
  EXPECT_EQ(labels_for(images, "id,label\n1,y\n2,x\n"), "y|x");
  EXPECT_THAT(labels_for(images, "a.png 0\nb.png 1\n"), HasSubstr("has names such as 'a.png'"));
  EXPECT_THAT(labels_for(images, "img_1.png\nimg_2.png\n"), HasSubstr("names but no labels"));
  EXPECT_THAT(labels_for(images, "img_1.png,x\nimg_2.png,x\nimg_1.png,y\n"), HasSubstr("labelled both 'x' and 'y'"));
  EXPECT_THAT(labels_for({"a/1.png", "b/1.png"}, "1.png,x\n1.png,y\n"), HasSubstr("could be a/1.png or b/1.png"));
}

TEST(LabelFiles, OnlyWholeFloatsAreSpelledAnew) {
  for (const char* text : {"3", " 3 ", "3.0", "3.00", "3.000000000000000000e+00"}) EXPECT_EQ(typed_label(text), "3");
  for (const char* text : {"03", "3.", "3.10", "3e0", "v3.0", "3,0", "1.2.0"}) EXPECT_EQ(typed_label(text), text);
}

}  // namespace
}  // namespace hfm
