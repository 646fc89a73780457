#include "hfm/tables/csv.h"

#include "support/testing.h"

namespace hfm {
namespace {

std::string csv_contents(const std::string& bytes) {
  CsvReader csv("t.csv", bytes);
  const size_t name = csv.column("name");
  const size_t x = csv.column("x");
  std::string all;
  while (csv.next()) all += fmt::format("{}={} ", csv.text(name), csv.number(x));
  return all;
}

std::string csv_refusal(const std::string& bytes) {
  return refusal([&] { csv_contents(bytes); });
}

TEST(Csv, ReadsFilesAsPeopleSaveThem) {
  std::string utf16 = "\xff\xfe";
  for (const char letter : std::string("name\tx\r\na\t1.5\r\nb\t-2\r\n")) utf16 += {letter, '\0'};
  for (const std::string& bytes : std::vector<std::string>{
           "name,x\na,1.5\nb,-2\n", "\xef\xbb\xbfname,x\r\na,1.5\r\nb,-2", "name,x\ra,1.5\rb,-2\r",
           "name;x\na;1,5\nb;-2\n", "sep=;\nname;x\na;1,5\nb;-2\n", "x\tname\n1,5\ta\n-2\tb\n",
           "\"name\",\"x\"\n\"a\",\"1,5\"\n\"b\",\"-2\"\n", "My data\n\nname,x\na,1.5\n\n,\nb,-2\n\n",
           "My data,,\n,,\nname,x,\na,1.5,\nb,-2,\n", "Data, May\nname,x,y\na,1.5,1\nb,-2,1\n",
           " Name , X \n a , 1.5\n \"b\" ,-2 \n", "name,x,note\na,1.5,\"two\nlines; \"\"quoted\"\"\"\nb,-2\n", utf16}) {
    EXPECT_EQ(csv_contents(bytes), "a=1.5 b=-2 ") << bytes;
  }
}

TEST(Csv, ASeparatorInsideEveryLabelIsNoSeparator) {
  for (const std::string label : {"\"mammal;cat\"", "mammal;cat", "\"a|b\""}) {
    std::string text = "name,x\n";
    for (int row = 0; row < 60; ++row) text += label + ",1\n";
    EXPECT_THAT(CsvReader("t.csv", text).header(), testing::ElementsAre("name", "x")) << label;
  }
  EXPECT_THAT(CsvReader("t.csv", "1,\"a;b\"\n2,\"a;c\"\n").header(), testing::ElementsAre("1", "a;b"));
}

TEST(Csv, NamesTheLineAndColumnOfAFault) {
  EXPECT_EQ(csv_refusal("name,x\n\"a\nb\",1\n\nc,\n"), "t.csv, line 5, column 2 ('x'): the cell is empty");
  EXPECT_THAT(csv_refusal("name,x\na,NaN\n"), HasSubstr("line 2, column 2 ('x'): 'NaN' is not a number"));
  EXPECT_THAT(csv_refusal("name,x\na,1\nb,2\nc,1,5\n"), HasSubstr("line 4: 3 cells"));
  EXPECT_THAT(csv_refusal("name,x\na,1\n\"b,2\n"), HasSubstr("line 3: a quote is never closed"));
  EXPECT_THAT(csv_refusal("name,y\na,1\n"), HasSubstr("no column is named 'x'; the header has: name, y"));
  EXPECT_THAT(csv_refusal("name,x,X\na,1,2\n"), HasSubstr("both named"));
  EXPECT_THAT(csv_refusal("\n\n"), HasSubstr("empty"));
  EXPECT_THAT(csv_refusal(std::string("PK\3\4\0\0", 6)), HasSubstr("not a text file"));
}

TEST(Csv, DoesNotGuessBetweenDecimalsAndThousands) {
  EXPECT_THAT(csv_refusal("name,x\na,\"1,234\"\nb,5\n"), HasSubstr("decimals or thousands"));
  EXPECT_THAT(csv_refusal("name;x\na;0,5\nb;1.234\n"), HasSubstr("decimals or thousands"));
  EXPECT_THAT(csv_refusal("name;x\na;735\nb;1.234\n"), HasSubstr("decimals or thousands"));
  EXPECT_EQ(csv_contents("name;x\na;7.350\nb;1.234\n"), "a=7.35 b=1.234 ");
  EXPECT_EQ(csv_contents("name\tx\na\t1,234\nb\t0,5\n"), "a=1.234 b=0.5 ");
}

TEST(Csv, TextStaysText) {
  EXPECT_EQ(csv_row({"=1+1", "-3.5", "-a", "a,b", "say \"x\"", ""}), "'=1+1,-3.5,'-a,\"a,b\",\"say \"\"x\"\"\",\n");
  const std::vector<std::string> texts{"=cmd()", "'=a",  "'plain", "+1+1", "@x",     "-1",  "'-1",
                                       " pad ",  "a\nb", "a\r\nb", "\ta",  "\"q\",", "a;b", "é"};
  std::string file = csv_row({"id", "label"});
  for (const std::string& text : texts) file += csv_row({text, text});
  CsvReader csv("t.csv", file);
  for (const std::string& text : texts) {
    ASSERT_TRUE(csv.next());
    EXPECT_EQ(csv.text(0), text);
    EXPECT_EQ(csv.text(1), text);
  }
  EXPECT_FALSE(csv.next());
}

}  // namespace
}  // namespace hfm
