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

TEST(Table, LabelsFromAnotherFileAreJoinedByItsIds) {
  const ScratchFolder folder;
  const auto labels = [&](const std::string& table, const std::string& file) {
    write_file(folder / "labels.csv", file);
    return table_from(table, {.labels = folder / "labels.csv"}).labels;
  };
  const std::vector<std::string> expected{"x", "y", "z"};
  EXPECT_EQ(labels("id,v\na,1\nb,2\nc,3\n", "id,label\nc,z\na,x\nb,y\n"), expected);
  EXPECT_EQ(labels("id,v\n0,1\n1,2\n2,3\n", "id,label\n2,z\n0,x\n1,y\n"), expected);
  EXPECT_EQ(labels(",v\n7,1\n3,2\n5,3\n", ",label\n3,y\n5,z\n7,x\n"), expected);
  EXPECT_EQ(labels("id,v\na,1\na,2\nc,3\n", "id,label\na,x\na,y\nc,z\n"), expected);
  // An index that only counts the rows names nothing.
  EXPECT_EQ(labels(",v\n0,1\n1,2\n2,3\n", "rank,file,label\n2,a.png,x\n0,b.png,y\n1,c.png,z\n"), expected);
  EXPECT_THAT(refusal([&] { labels("id,v\na,1\nb,2\nc,3\n", "id,label\nc,z\na,x\nd,y\n"); }),
              HasSubstr("fails for 'b'"));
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
  EXPECT_THAT(table_refusal("x,y,label\n1,2,a\n3,4,\n5,6,b\n"),
              HasSubstr("line 3, column 3 ('label'): the label is empty"));
  EXPECT_THAT(table_refusal("1,?,3,a\n3,4,5,b\n"), HasSubstr("line 1, column 2: '?' is not a number"));
  EXPECT_THAT(table_refusal("x,y\n1,2.5\n3,4.5\n"), HasSubstr("'2.5' is no label"));
  EXPECT_THAT(table_refusal("x,y\n1,2\n3,4\n5,6\n"), HasSubstr("3 different values in 3 rows"));
  EXPECT_THAT(table_refusal("x,label\n"), HasSubstr("no rows"));
  EXPECT_THAT(table_refusal("x,y\n1,a\n", {"class"}), HasSubstr("no column is named 'class'"));
}

TEST(Table, ReadsBackWhatItWrites) {
  const NumberTable table{{"x", "y"}, {0.1 + 0.2, -1e-300, 3, 4}, {"=a", "b,c"}};
  const NumberTable again = table_from(table_csv(table));
  EXPECT_EQ(again.values, table.values);
  EXPECT_EQ(again.labels, table.labels);
}

}  // namespace
}  // namespace hfm
