#include "hfm/annotations/box_files.h"

#include "hfm/codecs/codecs.h"
#include "hfm/sources/open_source.h"
#include "support/testing.h"

namespace hfm {
namespace {

class BoxFiles : public testing::Test {
 protected:
  void SetUp() override {
    for (const char* name : {"a/1.png", "a/2.png", "b/2.png"})
      write_file(folder / "images" / name, encode_png(Image({1, 48, 64})));
    source = open_source(Context(), {.paths = {folder / "images"}});
  }
  Truth read(const std::string& text, const char* name = "boxes.csv", const BoxOptions& options = {}) {
    write_file(folder / name, text);
    return *read_boxes(Context(), folder / name, *source, options);
  }

  ScratchFolder folder;
  SharedSource source;
  const std::string header = "image,label,x,y,width,height\n";
};

TEST_F(BoxFiles, ReadAlikeHoweverTheyAreSaved) {
  const std::string expected = read(header + "a/1.png,cat,1.5,2,30,40\n").fingerprint();
  for (const std::string& text :
       {header + "1.png,cat,1.5,2,30,40\n", header + "C:\\data\\images\\a\\1.png,cat,1.5,2,30,40\n",
        header + "./a/1,cat,1.5,2,30,40\nc/1.png,cat,1,1,5,5\n",
        std::string("\xEF\xBB\xBFImage;Label;X;Y;Width;Height\r\n\r\na/1.png; cat ;1,5;2;30;40\r\n"),
        std::string("a/1.png,1.5,2,31.5,42,cat\n"),
        std::string("image_path,X_min,Y_min,X_max,Y_max,width,height,class_name\na/1.png,1.5,2,31.5,42,30,40,cat\n"),
        std::string("label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name\ncat,1.5,2,30,40,a/1.png\n"),
        std::string("image,label,x_center,y_center,w,h\na/1.png,cat,0.2578125,0.458333,0.46875,0.833333\n"),
        std::string("filename,width,height,class,xmin,ymin,xmax,ymax\na/1.png,64,48,cat,1.5,2,31.5,42\n")}) {
    EXPECT_EQ(read(text).fingerprint(), expected) << text;
  }
}

TEST_F(BoxFiles, RefuseWhatIsWrongOrAmbiguous) {
  for (const auto& [rows, cause] : {std::pair{"other.png,cat,1,2,3,4\n", "names no image of"},
                                    {"2.png,cat,1,2,3,4\n", "could be a/2.png or b/2.png"},
                                    {"x/a/1.png,cat,1,2,3,4\ny/a/1.png,cat,1,2,3,4\n", "both"},
                                    {"a/1.png,cat,1,2,0,4\n", "no area"},
                                    {"a/1.png,cat,1001,2,3,4\n", "outside the image (a/1.png, 64×48)"},
                                    {"a/1.png,,1,2,3,4\n", "no label"},
                                    {"a/1.png,cat,0.1,0.2,0.3,0.4\n", "in pixels"}}) {
    EXPECT_THAT(refusal([&, text = rows] { read(header + text); }),
                testing::AllOf(HasSubstr(cause), HasSubstr("boxes.csv")));
  }
  EXPECT_THAT(refusal([&] { read("{\"images\": []}", "boxes.json"); }), HasSubstr("categories"));
  EXPECT_THAT(refusal([&] { read("{\"images", "boxes.json"); }), HasSubstr("not a COCO"));
}

TEST_F(BoxFiles, ImagesThatAreNotMentionedAreUnannotated) {
  const Truth truth = read(header + "a/1.png,cat,1,2,3,4\nb/2.png,,,,,\n");
  EXPECT_EQ(truth.annotated_images(), (std::vector<size_t>{0, 2}));
  EXPECT_EQ(truth.files, std::vector{(folder / "boxes.csv").string()});
}

TEST_F(BoxFiles, AFewUnusableBoxesAreLeftOutAndManyAreRefused) {
  std::string good = header;
  for (int row = 0; row < 10; ++row) good += "a/1.png,cat,1,2,3,4\n";
  const std::string bad = "a/1.png,cat,1,2,0,4\na/1.png,cat,99,2,3,4\n";
  EXPECT_EQ(read(good + bad).fingerprint(), read(good).fingerprint());
  EXPECT_THAT(refusal([&] { read(good + bad + bad); }), HasSubstr("4 of 14 boxes"));
}

TEST_F(BoxFiles, BoxesInMemoryAreCheckedAsAFilesAre) {
  std::vector<std::vector<NamedBox>> boxes = {{{{1, 2, 3, 4}, " cat"}}, {}, {}};
  EXPECT_EQ(truth_from_boxes(Context(), *source, boxes, "y")->fingerprint(),
            read(header + "a/1.png,cat,1,2,3,4\na/2.png\nb/2.png\n").fingerprint());
  boxes[0][0].box.x = 99;
  EXPECT_THAT(refusal([&] { truth_from_boxes(Context(), *source, boxes, "y"); }), HasSubstr("outside the image"));
}

TEST_F(BoxFiles, AColumnThatMayHoldLabelsIsNotPassedOver) {
  const std::string text =
      "filename,cell_type,xmin,xmax,ymin,ymax\n1.png,a,1,5,2,9\n1.png,b,1,5,2,9\n1.png,b,2,5,2,9\n";
  EXPECT_THAT(refusal([&] { read(text); }), HasSubstr("`label_column` cell_type"));
  EXPECT_EQ(read(text, "boxes.csv", {"cell_type"}).labels, (std::vector<std::string>{"a", "b"}));
  EXPECT_EQ(read(text, "boxes.csv", {"none"}).labels, std::vector<std::string>{"object"});
}

TEST_F(BoxFiles, CocoKeepsCrowdsAndIds) {
  const std::string text = R"({"images": [{"id": "x", "file_name": "1.png", "width": 64, "height": 48}],
    "categories": [{"id": 0, "name": "cat"}, {"id": 3, "name": "cat "}],
    "annotations": [{"image_id": "x", "category_id": "3", "bbox": ["1", 2, 3, 4], "iscrowd": false},
                    {"image_id": "x", "category_id": 3, "segmentation": [[1, 2, 4, 2, 3, 6]]},
                    {"image_id": "x", "category_id": 3, "bbox": [0, 0, 9, 9], "iscrowd": true}]})";
  const Truth truth = read(text, "boxes.json");
  EXPECT_EQ(truth.of_image[0], (std::vector<Detection>(2, {{1, 2, 3, 4}, 0})));
  EXPECT_EQ(truth.ignored.at(0), (std::vector<IgnoredBox>{{{0, 0, 9, 9}, "cat", true}}));
  EXPECT_EQ(truth.coco.of_image.at(0), CocoIds::Id("x"));
  EXPECT_EQ(truth.coco.of_label.at("cat"), CocoIds::Id(3));
  EXPECT_THAT(refusal([&] { read(std::string(text).replace(text.find("64"), 2, "32"), "boxes.json"); }),
              HasSubstr("is 32×48, but it is 64×48"));
}

TEST_F(BoxFiles, CvatShapesBecomeTheirBoxes) {
  const Truth truth = read(R"(<annotations><image name="a/1.png" width="64" height="48">
    <polygon label="cat" points="1,2;4,2;3,6"/><ellipse label="cat" cx="9" cy="8" rx="2" ry="3"/>
    <box label="cat" xtl="10" ytl="10" xbr="30" ybr="20" rotation="90"/><points label="cat" points="1,1"/>
    <box label="dog" xtl="1" ytl="1" xbr="5" ybr="5"><attribute name="difficult">true</attribute></box>
    </image></annotations>)",
                           "boxes.xml");
  ASSERT_EQ(truth.of_image[0].size(), 3U);
  EXPECT_EQ(truth.of_image[0][0].box, (Box{1, 2, 3, 4}));
  EXPECT_EQ(truth.of_image[0][1].box, (Box{7, 5, 4, 6}));
  EXPECT_NEAR(overlap(truth.of_image[0][2].box, {15, 5, 10, 20}), 1, 1e-9);
  EXPECT_EQ(truth.ignored.at(0), (std::vector<IgnoredBox>{{{1, 1, 4, 4}, "dog"}}));
}

TEST_F(BoxFiles, LabelsOfAnotherPartAreNotTakenForAMissingFile) {
  write_file(folder / "labels/b/2.txt", "0 0.5 0.5 0.25 0.5\n");
  write_file(folder / "labels/a/1.txt", "1 0.25 0.25 0.75 0.25 0.5 0.5\n");
  const SharedSource part = open_source(Context(), {.paths = {folder / "images/a"}});
  const Truth truth = *read_boxes(Context(), folder / "labels", *part);
  EXPECT_EQ(truth.of_image, (std::vector<std::vector<Detection>>{{{{16, 12, 32, 12}, 0}}, {}}));
  EXPECT_EQ(truth.unannotated, std::set<size_t>{1});

  const Truth listed =
      read("train: images/a\nval: images/b\nnames: [cat, dog]\n", "data.yaml", {.use = SceneUse::training});
  EXPECT_EQ(listed.labels, std::vector<std::string>{"dog"});
  EXPECT_EQ(listed.annotated_images(), (std::vector<size_t>{0, 1}));
  write_file(folder / "images/c/1.png", encode_png(Image({1, 48, 64})));
  const SharedSource unlabelled = open_source(Context(), {.paths = {folder / "images/c"}});
  EXPECT_THAT(refusal([&] { read_boxes(Context(), folder / "data.yaml", *unlabelled); }), HasSubstr("names no image"));
  EXPECT_THAT(refusal([&] { read("train: images/a\nnames: [cat]\n", "data.yaml"); }), HasSubstr("class 1 has no name"));
}

TEST_F(BoxFiles, ComeBackAsTheyWereWritten) {
  const std::vector<std::string> labels = {"=1+1", "a,\"b\"\nc"};
  const std::vector<std::vector<Detection>> boxes = {
      {{{-1.25, 2, 30, 40}, 1}, {{5, 6, 7, 8}, 0}}, {}, {{{1, 1, 2, 2}, 0}}};
  for (const char* name : {"out.csv", "out.json"}) {
    BoxWriter writer(folder / name, labels, true);
    for (size_t index = 0; index < boxes.size(); ++index)
      writer.add(index, source->id(index), {1, 48, 64}, boxes[index]);
    writer.commit();
    const Truth truth = *read_boxes(Context(), folder / name, *source);
    EXPECT_EQ(truth.labels, labels);
    EXPECT_EQ(truth.of_image, boxes);
  }
}

}  // namespace
}  // namespace hfm
