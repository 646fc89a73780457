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
      write_file(folder / "images" / name, encode_png(Image({1, 4, 4})));
    source = open_source(Context(), {.paths = {folder / "images"}});
  }
  Truth read(const std::string& text, const char* name = "boxes.csv") {
    write_file(folder / name, text);
    return *read_boxes(Context(), folder / name, *source);
  }

  ScratchFolder folder;
  SharedSource source;
  const std::string header = "image,label,x,y,width,height\n";
};

TEST_F(BoxFiles, ReadAlikeHoweverTheyAreSaved) {
  const std::string expected = read(header + "a/1.png,cat,1.5,2,30,40\n").fingerprint();
  for (const std::string& text :
       {header + "1.png,cat,1.5,2,30,40\nb/2.png,,,,,\n", header + "C:\\data\\images\\a\\1.png,cat,1.5,2,30,40\n",
        header + "./a/1,cat,1.5,2,30,40\nc/1.png,cat,1,1,5,5\n",
        std::string("\xEF\xBB\xBFImage;Label;X;Y;Width;Height\r\n\r\na/1.png; cat ;1,5;2;30;40\r\n"),
        std::string("filename,width,height,class,xmin,ymin,xmax,ymax\na/1.png,640,480,cat,1.5,2,31.5,42\n")}) {
    EXPECT_EQ(read(text).fingerprint(), expected) << text;
  }
}

TEST_F(BoxFiles, RefuseWhatIsWrongOrAmbiguous) {
  for (const auto& [rows, cause] : {std::pair{"other.png,cat,1,2,3,4\n", "names no image of"},
                                    {"2.png,cat,1,2,3,4\n", "could be a/2.png or b/2.png"},
                                    {"x/a/1.png,cat,1,2,3,4\ny/a/1.png,cat,1,2,3,4\n", "both"},
                                    {"a/1.png,cat,1,2,0,4\n", "no area"},
                                    {"a/1.png,,1,2,3,4\n", "no label"},
                                    {"a/1.png,cat,0.1,0.2,0.3,0.4\n", "in pixels"}}) {
    EXPECT_THAT(refusal([&, text = rows] { read(header + text); }),
                testing::AllOf(HasSubstr(cause), HasSubstr("boxes.csv")));
  }
  EXPECT_THAT(refusal([&] { read("{\"images\": []}", "boxes.json"); }), HasSubstr("categories"));
  EXPECT_THAT(refusal([&] { read("{\"images", "boxes.json"); }), HasSubstr("not a COCO"));
}

TEST_F(BoxFiles, CocoCrowdsAreLeftOut) {
  const Truth truth = read(R"({"images": [{"id": 7, "file_name": "1.png"}], "categories": [{"id": 3, "name": "cat"}],
    "annotations": [{"image_id": 7, "category_id": 3, "bbox": [1, 2, 3, 4], "iscrowd": false},
                    {"image_id": 7, "category_id": 3, "bbox": [0, 0, 9, 9], "iscrowd": true},
                    {"image_id": 7, "category_id": 3, "bbox": [0, 0, 9, 9], "iscrowd": 1}]})",
                           "boxes.json");
  EXPECT_EQ(truth.of_image[0], (std::vector<Detection>{{{1, 2, 3, 4}, 0}}));
  EXPECT_EQ(truth.coco.of_image.at(0), CocoIds::Id(7));
}

TEST_F(BoxFiles, ComeBackAsTheyWereWritten) {
  const std::vector<std::string> labels = {"=1+1", "a,\"b\"\nc"};
  const std::vector<std::vector<Detection>> boxes = {
      {{{-1.25, 2, 30, 40}, 1}, {{5, 6, 7, 8}, 0}}, {}, {{{1, 1, 2, 2}, 0}}};
  for (const char* name : {"out.csv", "out.json"}) {
    BoxWriter writer(folder / name, labels, true);
    for (size_t index = 0; index < boxes.size(); ++index) writer.add(index, source->id(index), {1, 4, 4}, boxes[index]);
    writer.commit();
    const Truth truth = *read_boxes(Context(), folder / name, *source);
    EXPECT_EQ(truth.labels, labels);
    EXPECT_EQ(truth.of_image, boxes);
  }
}

}  // namespace
}  // namespace hfm
