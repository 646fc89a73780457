#include "hfm/tables/table.h"

#include "support/testing.h"

namespace hfm {
namespace {

NumberTable table_from(const std::string& text, const TableOptions& options = {}) {
  const ScratchFolder folder;
  write_file(folder / "t.csv", text);
  return read_table({}, folder / "t.csv", options);
}

std::string table_refusal(const std::string& text, const TableOptions& options = {}) {
  return refusal([&] { table_from(text, options); });
}

TEST(Table, ReadsTheSameHoweverItWasSaved) {
  for (const std::string text :
       {"x,y,label\n1.5,2,a\n3,-4,b\n", "1.5,2,a\n3,-4,b\n", "1,5;2;a\n3;-4;b\n", "Title\n\n1.5,2,a\n3,-4,b\n",
        "Label,x,y\na,1.5,2\nb,3,-4\n", "x,y,kind\n1.5,2,\" a \"\n3,-4,b\xc2\xa0\n",
        ",x,y,label\n0,1.5,2,a\n1,3,-4,b\n", ",0,1,label\n0,1.5,2,a\n1,3,-4,b\n", ",0,1,2\n0,1.5,2,a\n1,3,-4,b\n",
        "0,1,2\n1.5,2,a\n3,-4,b\n", ",Unnamed: 0,x,y,label\n0,0,1.5,2,a\n1,1,3,-4,b\n", "0,1,kind\n1.5,2,a\n3,-4,b\n",
        "x,y,kind,Unnamed: 3\n1.5,2,a,\n3,-4,b,\n", "ID,x,y,kind\np,1.5,2,a\nq,3,-4,b\n"}) {
    const NumberTable table = table_from(text);
    EXPECT_THAT(table.values, testing::ElementsAre(1.5, 2, 3, -4)) << text;
    EXPECT_THAT(table.labels, testing::ElementsAre("a", "b")) << text;
  }
}

TEST(Table, TellsNumberedColumnsFromARowOfData) {
  EXPECT_EQ(table_from("0,1,2,a\n5,5,5,a\n6,6,6,b\n").rows(), 3);
  EXPECT_EQ(table_from("0,1,2,kind\n5,5,5,a\n6,6,6,b\n").rows(), 2);
  EXPECT_EQ(table_from("1990,2000,kind\n5,5,1\n6,6,2\n").rows(), 2);
}

TEST(Table, TakesColumnsByNameOrNumber) {
  const NumberTable named = table_from("kind,note,x\n1.0,hello,5\n1,world,6\n", {"kind", {"note"}});
  EXPECT_THAT(named.values, testing::ElementsAre(5, 6));
  EXPECT_THAT(named.labels, testing::ElementsAre("1", "1"));
  EXPECT_THAT(table_from("a,5,7\nb,6,8\n", {"1", {"3"}}).values, testing::ElementsAre(5, 6));
}

TEST(Table, RefusesFaultsWithTheirPlace) {
  EXPECT_THAT(table_refusal("x,y,label\n1,2,a\n3,,b\n"), HasSubstr("line 3, column 2 ('y'): the cell is empty"));
  EXPECT_THAT(table_refusal("1,?,3,a\n3,4,5,b\n"), HasSubstr("line 1, column 2: '?' is not a number"));
  EXPECT_THAT(table_refusal("x,y\n1,2.5\n3,4.5\n"), HasSubstr("'2.5' is no label"));
  EXPECT_THAT(table_refusal("x,y\n1,2\n3,4\n5,6\n"), HasSubstr("3 different values in 3 rows"));
  EXPECT_THAT(table_refusal("x,label\n"), HasSubstr("no rows"));
  EXPECT_THAT(table_refusal("x,y\n1,a\n", {"class"}), HasSubstr("no column is named 'class'"));
}

TEST(Table, AMissingLabelIsNoClassUnlessItIsQuoted) {
  EXPECT_THAT(table_from("x,label\n1,NA\n2,\"NA\"\n3,\n4,nan\n5,None\n").labels,
              testing::ElementsAre("", "NA", "", "", "None"));
}

TEST(Table, ColumnsThatCountOrNameTheRowsAreNoFeatures) {
  const auto features = [](const std::string& heading, const std::function<std::string(int)>& cell) {
    std::string text = heading + ",x,kind\n";
    for (int row = 0; row < 12; ++row) text += fmt::format("{},0.5,{}\n", cell(row), row / 6);
    return table_from(text).columns.size();
  };
  EXPECT_EQ(features("anything", [](int row) { return std::to_string(100 + row * 5 % 12); }), 1);
  EXPECT_EQ(features("sample_id", [](int row) { return std::to_string(row * row); }), 1);
  EXPECT_EQ(features("ImageNumber", [](int row) { return std::to_string(row / 3); }), 1);
  EXPECT_EQ(features("PassengerId", [](int row) { return fmt::format("S{}", row); }), 1);
  EXPECT_EQ(features("area", [](int row) { return std::to_string(row * row); }), 2);
  EXPECT_EQ(features("index", [](int row) { return fmt::format("{}.0", row); }), 1);
  EXPECT_EQ(features("year", [](int row) { return fmt::format("{}.0", 1990 + row); }), 2);
  EXPECT_THAT(table_from("x,class_id\n0.5,1\n0.5,1\n0.5,2\n").labels, testing::ElementsAre("1", "1", "2"));
}

TEST(Table, FindsLabelsAndGroupsByTheirHeadings) {
  EXPECT_THAT(table_from("# label,x\n1.000000000000000000e+00,0.5\n").labels, testing::ElementsAre("1"));
  EXPECT_THAT(table_from("class,x\n1,5\n").labels, testing::ElementsAre("1"));
  EXPECT_THAT(table_from("class,x,kind\n1,5,a\n").labels, testing::ElementsAre("a"));
  EXPECT_THAT(table_from("group,x,kind\np,5,a\n").groups, testing::ElementsAre("p"));
  EXPECT_THAT(table_from("x,group\n5,a\n").labels, testing::ElementsAre("a"));
}

TEST(Table, ATargetOfFractionsIsNoClass) {
  EXPECT_THAT(table_refusal("x,target\n1,2\n2,0.5\n"), HasSubstr("'0.5' is no label"));
  EXPECT_THAT(table_from("target,x,kind\n0.5,5,1\n").labels, testing::ElementsAre("1"));
}

TEST(Table, ColumnsThatGiveTheLabelsAwayAreNoFeatures) {
  for (const std::string header : {"x,target,target_name", "x,species_code,species", "x,patient_id,label"}) {
    EXPECT_THAT(table_from(header + "\n0.5,1,a\n0.6,0,b\n0.7,1,a\n").columns, testing::ElementsAre("x")) << header;
  }
  EXPECT_EQ(table_from("x,pclass,label\n0.5,1,a\n0.6,0,b\n0.7,0,a\n").columns.size(), 2);
  EXPECT_EQ(table_from("x,legs,label\n0.5,4,a\n0.6,2,b\n0.7,4,a\n").columns.size(), 2);
}

TEST(Table, SaysWhatOtherKindOfTableItIs) {
  EXPECT_THAT(table_refusal("a\tb\tkind\nc\tc\td\n\t\tclass\n1\t2\tk\n"), HasSubstr("header has several rows"));
  EXPECT_THAT(table_refusal("label,embedding\n0,\"[1, 2]\"\n"), HasSubstr("lists in a cell"));
  EXPECT_THAT(table_refusal("file,w,h,label\na.png,3,4,x\n"), HasSubstr("`path_column` 1 reads these images"));
}

TEST(Table, ReadsBackWhatItWrites) {
  const NumberTable table{{"x", "y"}, {0.1 + 0.2, -1e-300, 3, 4, 5, 6}, {"=a", "b,c", "NA"}};
  const NumberTable again = table_from(table_csv(table));
  EXPECT_EQ(again.values, table.values);
  EXPECT_EQ(again.labels, table.labels);
}

}  // namespace
}  // namespace hfm
