// Delimited text as people save it reads as a clean file does, or is refused with its cause.
#include "examples/files.hpp"

namespace {

using example::ReadOptions;
using Strings = std::vector<std::string>;

const std::string clean = "7 -2 30/4 5 6/0 9 1";

std::string rows_in(const std::string& text, const ReadOptions& options = {}) {
  return test::rows_of(test::read("a.csv", text, options));
}

void check_refused(const std::string& text, const std::string& part, const ReadOptions& options = {}) {
  test::check_unreadable("a.csv", text, part, options);
}

ReadOptions with_columns(Strings ids, std::string label = "") {
  ReadOptions options;
  options.id_columns = std::move(ids);
  options.label_column = std::move(label);
  return options;
}

// Checks that the text reads as the clean file, with these labels.
void check(const std::string& text, const Strings& labels, const ReadOptions& options = {}) {
  CAPTURE(text);
  example::Vectors vectors;
  CHECK_NOTHROW(vectors = test::read("a.csv", text, options));
  CHECK_EQ(test::rows_of(vectors), clean);
  CHECK(vectors.labels == labels);
  CHECK(vectors.doubtful.empty());
}

}  // namespace

TEST_CASE("text: line ends, separators, quotes and spellings of numbers") {
  for (const std::string text : {
           "7,-2,30\n4,5,6\n0,9,1\n",
           "7,-2,30\r\n4,5,6\r\n0,9,1",
           "7,-2,30\r4,5,6\r0,9,1\r\x1A",
           "\xEF\xBB\xBF"
           "7,-2,30\n4,5,6\n0,9,1\n",
           "\n\n7,-2,30\n  \n4,5,6\n,,\n0,9,1\n\n",
           "7\t-2\t30\n4\t5\t6\n0\t9\t1\n",
           "7;-2;30;\n4;5;6;\n0;9;1;\n",
           "7|-2|30\n4|5|6\n0|9|1\n",
           "  7  -2 30 \n  4\t5   6\n  0   9  1\n",
           "7, -2, 30\n4 ,5 ,6,\n0,\xC2\xA0"
           "9,1\n",
           ",,7,-2,30\n,,4,5,6\n,,0,9,1\n",
           "\"7\",\"-2\",\"30\"\n'4','5','6'\n0,9,1\n",
           "7.0,\xE2\x88\x92"
           "2,3e1\n+4,05,6.\n0.000e+00,9,1\n",
           "7,0;-2,0;30,00\n4,0;5;6\n0;9;1\n",
       }) {
    CAPTURE(text);
    CHECK_EQ(rows_in(text), clean);
  }
}

TEST_CASE("text: UTF-16 of either byte order") {
  std::string little = "\xFF\xFE", big = "\xFE\xFF";
  for (const char16_t unit : std::u16string(u"größe\tb\tc\r\n7\t−2\t30\r\n4\t5\t6\r\n0\t9\t1\r\n")) {
    little += {static_cast<char>(unit), static_cast<char>(unit >> 8)};
    big += {static_cast<char>(unit >> 8), static_cast<char>(unit)};
  }
  CHECK_EQ(rows_in(little), clean);
  CHECK_EQ(rows_in(big), clean);
  check_refused(little + "4", "line 5");
}

TEST_CASE("text: titles, headers and comments are skipped, and noted") {
  for (const std::string top : {"x,y,z\n", "My vectors\n\nx,y,z\ncm,cm,cm\n", "Export, 2024\n", "sep=,\n", "# 1,2,3\n",
                                "Vectors,,\n", "\"a, b\",c,d\n"}) {
    CAPTURE(top);
    const example::Vectors vectors = test::read("a.csv", top + "7,-2,30\n4,5,6\n0,9,1\n");
    CHECK_EQ(test::rows_of(vectors), clean);
    CHECK_EQ(vectors.notes.at(0).find("skipped line 1 "), 0);
  }
  CHECK_EQ(rows_in("x,y,z\n7,-2,30\n# More.\nx,y,z\n4,5,6\n0,9,1\n"), clean);
  const Strings notes = test::read("a.csv", "x,y,z\n7,-2,30\n# 1,1,1\n4,5,6\n").notes;
  CHECK_EQ(notes.back(), "skipped line 3 between rows. Ids do not count comments");
  CHECK_EQ(test::read("a.csv", "x,y,z\n7,-2,30\n4,5,6\n# End.\n").notes.size(), 1);
}

TEST_CASE("text: a row with no values is skipped, and noted wherever it stands") {
  for (const auto& [text, line] : {std::pair{"x,y,z\n7,-2,30\n,,\n4,5,6\n0,9,1\n", "3"},
                                   {"x,y,z\n,,\n7,-2,30\n4,5,6\n0,9,1\n", "2"},
                                   {"7\t-2\t30\n4\t5\t6\n\t\t\n0\t9\t1\n\t\t\n", "3 and 1 more"}}) {
    const example::Vectors vectors = test::read("a.csv", text);
    CHECK_EQ(test::rows_of(vectors), clean);
    CHECK_EQ(vectors.notes.back().find(std::string("skipped line ") + line + " with no values"), 0);
  }
  CHECK_EQ(test::read("a.csv", "v\n1.5\n\"\"\n2.5\n").notes.back().find("skipped line 3 with no values"), 0);
  CHECK(test::read("a.csv", "7,-2,30\n\n \t\n4,5,6\n").notes.empty());
  check_refused(",x,y\n0,7,-2\n1,,\n2,4,5\n", "line 3, column 2: the value is missing");  // With pandas's index.
}

TEST_CASE("text: a first row that counts up is a header only where something shows that it is") {
  const std::string rows = "7,-2,30\n4,5,6\n0,9,1\n";
  check_refused("0,1,2\n" + rows, "line 1: counts up from 0");
  ReadOptions options;
  options.numbered_header = true;
  CHECK_EQ(rows_in("0,1,2\n" + rows, options), clean);
  CHECK_EQ(rows_in(rows, options), clean);
  options.numbered_header = false;
  CHECK_EQ(rows_in("0,1,2\n" + rows, options), "0 1 2/" + clean);
  CHECK_EQ(rows_in(",0,1,2\n0,7,-2,30\n1,4,5,6\n2,0,9,1\n"), clean);
  CHECK_EQ(rows_in("0,1,2\n0.5,1,2\n"), "0.5 1 2");
  CHECK_EQ(rows_in("1,2,3\n4,5,6\n"), "1 2 3/4 5 6");
}

TEST_CASE("text: columns of words, and those that a header or an option names, are not data") {
  check("7,-2,30,cat\n4,5,6,\"dog, \"\"big\"\"\"\n0,9,1,cat\n", {"cat", "dog, \"big\"", "cat"});
  check("7,-2,30,\"two\nlines\"\n4,5,6,b\n0,9,1,5\" disk\n", {"two\nlines", "b", "5\" disk"});
  check("7\t-2\t30\tjob 1\n4\t5\t6\tjob 2\n0\t9\t1\tjob 1\n", {"job 1", "job 2", "job 1"});
  check("the 7 -2 30\n, 4 5 6\nof 0 9 1\n", {"the", ",", "of"});
  check("ID,x,y,z,Label\n900,7,-2,30,1\n2,4,5,6,0\n55,0,9,1,1\n", {"1", "0", "1"});
  check("# id,x,y,z\n900,7,-2,30\n2,4,5,6\n55,0,9,1\n", {});
  check("900,7,-2,30,1\n2,4,5,6,0\n55,0,9,1,1\n", {"1", "0", "1"}, with_columns({"first"}, "last"));
  check("x,kind,y,z\n7,1,-2,30\n4,0,5,6\n0,1,9,1\n", {"1", "0", "1"}, with_columns({}, "Kind"));
  check("7,1,1,-2,30\n4,0,1,5,6\n0,1,1,9,1\n", {}, with_columns({"2", "3"}));
  check("index,y,z\n7,-2,30\n4,5,6\n0,9,1\n", {}, with_columns({"none"}));
  check_refused("1,2\n", "has no column \"3\"", with_columns({"3"}));
  check_refused("1,2\n", "no columns of numbers", with_columns({"1"}, "2"));
}

TEST_CASE("text: a row is never dropped for its text") {
  const Strings headings{"Intro", "## Install", "Usage"};
  check("text,x,y,z\nIntro,7,-2,30\n## Install,4,5,6\n# A comment, or two.\nUsage,0,9,1\n", headings);
  check("Intro\t7\t-2\t30\n## Install\t4\t5\t6\nUsage\t0\t9\t1\n", headings);
  check("# Intro,7,-2,30\n## Install,4,5,6\n#,0,9,1\n", {"# Intro", "## Install", "#"});
  check("name,x,y,z\n1984,7,-2,30\n# Intro,4,5,6\n2001,0,9,1\n", {});
  check("# 3 by 3\nthe 7 -2 30\nof 4 5 6\nto 0 9 1\n", {"the", "of", "to"});  // A comment of a row's width.
  check("# 7 -2 30\n##ing 4 5 6\n# out 1 1 1\nthe 0 9 1\n", {"#", "##ing", "the"});
  check("\"Hi\t7\t-2\t30\nyou\t4\t5\t6\nthere\"\t0\t9\t1\n", {"\"Hi", "you", "there\""});
  check("\"Hi\" she said\t7\t-2\t30\t\"a\"\n5\" disk\t4\t5\t6\t\"b\tc\"\n'\t0\t9\t1\td\n", {"\"a\"", "b\tc", "d"});
  check("\"# One\n# Two\",7,-2,30\nb,4,5,6\nc,0,9,1\n", {"# One\n# Two", "b", "c"});
  CHECK_EQ(rows_in("a,1,\"two\nlines\",2,b\nc,3,d,4,e\n"), "1 2/3 4");
  const std::string numbered = "900,7,-2,30\n# 1,4,5,6\n# A comment.\n55,0,9,1\n";
  check("id,x,y,z\n" + numbered, {});
  check("label,x,y,z\n" + numbered, {"900", "# 1", "55"});
  check(numbered, {}, with_columns({"first"}));
  check("# 0,1,2,3\n" + numbered, {}, with_columns({"first"}));  // A header as NumPy's savetxt writes it.
  check(numbered, {"900", "# 1", "55"}, with_columns({}, "1"));
  CHECK_EQ(test::read("a.csv", "id,x,y,z\n" + numbered).notes.at(0), "read line 3 as data, despite the # at the start");
  check("7,-2,30\n# 1,1,1\n4,5,6\n0,9,1\n", {});
  check_refused("text,x,y,z\nIntro,,,\nUsage,4,5,6\n", "line 2, column 2: the value is missing");
}

TEST_CASE("text: a quoted cell with line breaks is one cell, whatever its lines look like") {
  for (const std::string text : {"Sizes: 1, 2, 3, 4\nand more", "On May 5, 2020\r\nby us", "a,1,1,1\nb,2,2,2\nc"}) {
    check("text,x,y,z\nIntro,7,-2,30\n\"" + text + "\",4,5,6\nUsage,0,9,1\n", {"Intro", text, "Usage"});
    check("text,v\nIntro,\"[7,-2,30]\"\n\"" + text + "\",\"[4,5,6]\"\nUsage,\"[0,9,1]\"\n", {"Intro", text, "Usage"});
    check("Intro\t7\t-2\t30\n\"" + text + "\"\t4\t5\t6\nUsage\t0\t9\t1\n", {"Intro", text, "Usage"});
  }
}

TEST_CASE("text: a row that looks like a comment, a title or totals is read, or refused by its place") {
  check("# 1,7,-2,30\n# 2,4,5,6\n3,0,9,1\n", {}, with_columns({"first"}));
  check("text,v\n1984,\"[7,-2,30]\"\n# 2,\"[4,5,6]\"\n3,\"[0,9,1]\"\n", {});
  check("Intro 7 -2 30\n## Get started 4 5 6\n## Not a row at all\nUsage 0 9 1\n",
        {"Intro", "## Get started", "Usage"});
  check("a,\"[7,-2,30]\"\nb,\"[4,5,6]\"\nSum,\"[0,9,1]\"\n", {"a", "b", "Sum"});
  check("My export,\ntext,v\na,\"[7,-2,30]\"\nb,\"[4,5,6]\"\nc,\"[0,9,1]\"\n", {"a", "b", "c"});
  check("a,7,-2,30\n# A spreadsheet's comment,,,\nb,4,5,6\nc,0,9,1\n", {"a", "b", "c"});
  check_refused("text,v\nIntro,\"[1,9]\"\n# Install,\nUsage,\"[5,1]\"\n", "line 3, column 2: the vector is missing");
  check_refused("Intro,1,9\n## Install,,\nUsage,5,1\n", "line 2, column 2: the value is missing");
  check_refused("One,\nTwo,\"[1,9]\"\nThree,\"[5,1]\"\n", "line 1, column 2: the vector is missing");
}

TEST_CASE("text: a column that one row in a thousand fills is not empty") {
  const auto file = [](const std::string& header, const std::string& usual, const std::string& rare) {
    std::string text = header;
    for (int row = 0; row < 1000; ++row) text += row == 501 ? rare : usual;
    return text;
  };
  const example::Vectors noted = test::read("a.csv", file("a,note,b\n", "4,,5\n", "4,late,5\n"));
  CHECK_EQ(noted.dim, 2);
  CHECK_EQ(noted.labels.at(501), "late");
  check_refused(file("a,b,c\n", "4,5,\n", "4,5,77\n"),
                "line 2, column 3: the value is missing. If this column is not data, pass --id-column 3");
}

TEST_CASE("text: the column that the header calls the label is the label") {
  const std::string text = "x,y,z,label,Remarks\n7,-2,30,1,late\n4,5,6,0,fine\n0,9,1,1,fine\n";
  check(text, {"1", "0", "1"});
  check(text, {"late", "fine", "fine"}, with_columns({}, "remarks"));
  check("Class,x,y,z,by,on\na,7,-2,30,me,2024-01-02\nb,4,5,6,me,2024-01-03\na,0,9,1,you,2024-01-04\n", {"a", "b", "a"});
  check("7,-2,30,2024/03/05\n4,5,6,5.3.2024 10:00\n0,9,1,3/5/24\n", {});
  check_refused("7;1.234.567\n4;2.345.678\n", "\"1.234.567\" is not a number");
  ReadOptions inherited = with_columns({}, "kind");
  inherited.known_dim = 3;
  check("x,y,z,kind,note\n7,-2,30,a,late\n4,5,6,b,fine\n0,9,1,a,fine\n", {"a", "b", "a"}, inherited);
}

TEST_CASE("text: True and False are 1 and 0, unless they are all that may be the label") {
  for (const std::string text :
       {"a,b,c\n7,True,False\n4,False,True\n", "7,TRUE,FALSE\n4,false,true\n", "7,t,f\n4,f,t\n",
        "7,True,0\n4,False,1\n", "f1,f2,f3\n7,1,False\n4,0,True\n", "a,b,c,label\n7,1,False,x\n4,0,True,y\n"}) {
    CAPTURE(text);
    CHECK_EQ(rows_in(text), "7 1 0/4 0 1");
  }
  CHECK_EQ(rows_in("a,b\nTrue,False\nFalse,False\n"), "1 0/0 0");
  check("x,y,z,spam\n7,-2,30,True\n4,5,6,False\n0,9,1,True\n", {"True", "False", "True"});
  CHECK_EQ(rows_in("7,True\n4,False\n", with_columns({"none"})), "7 1/4 0");
  ReadOptions queries;
  queries.known_dim = 2;
  CHECK_EQ(rows_in("age,sex,height\n30,f,170\n", queries), "30 170");
  check_refused("7,True,False\n4,,True\n", "line 2, column 2: the value is missing");
}

TEST_CASE("text: columns that are not data may have blank cells") {
  check("x,y,z,note\n7,-2,30,\n4,5,6,late\n0,9,1,\n", {"", "late", ""});
  check("7,-2,30,early\n4,5,6,late\n0,9,1,\n", {"early", "late", ""});
  check("7,-2,30\n4,5,6,late\n0,9,1\n", {"", "late", ""});
  check("note,x,y,z\n,7,-2,30\nlate,4,5,6\nn/a,0,9,1\n", {"", "late", "n/a"});
  check("id,note,x,y,z,more\n1,,7,-2,30,\n2,,4,5,6,\n3,,0,9,1,\n", {});
  check("x,y,z,label\n7,-2,30,\n4,5,6,1\n0,9,1,\n", {"", "1", ""});
  check_refused("7,-2,30,\n4,5,6,1\n0,9,1,\n", "line 1, column 4: the value is missing");
  check_refused("a,7,-2,30,b\nc, 1984,4,5,6,d\ne,0,9,1,f\n", "line 2");

  std::string text;
  for (int row = 0; row < 1000; ++row) text += row == 501 ? "4,5,late\n" : "4,5,\n";
  CHECK_EQ(test::read("a.csv", text).rows, 1000);
}

TEST_CASE("text: word vectors as word2vec, fastText and GloVe write them") {
  check("3 3\n</s> 7 -2 30 \nthe 4 5 6 \nTotal 0 9 1 \n", {"</s>", "the", "Total"});
  check("3 3\n17 7 -2 30\n2 4 5 6\n# 0 9 1\n", {"17", "2", "#"});
  check("3 3\n7 -2 30\n4 5 6\n0 9 1\n", {});
  check("\" 7 -2 30\nthe 4 5 6\n\" 0 9 1\n", {"\"", "the", "\""});
  check("'s 7 -2 30\nat\xC2\xA0me@home 4 5 6\nsum 0 9 1\n", {"'s", "at me@home", "sum"});
  check("3 3\nthe 7 -2 30\n\xC2\xA0 4 5 6\nof 0 9 1\n", {"the", "", "of"});
  check("3 3\nthe 7 -2 30\nof 4 5 6\n. . . 0 9 1\n", {"the", "of", ". . ."});
  CHECK_EQ(rows_in("2 1\n7 -2\n4 5\n"), "2 1/7 -2/4 5");
  check_refused("5 3\nthe 7 -2 30\nof 4 5 6\n", "line 1: claims 5 rows, but 2 follow");
  check_refused("the 7 -2 30\nof 4 5 6 1\nto 0 9 1\n", "line 2");
}

TEST_CASE("text: vectors in one cell, as databases and pandas write them") {
  const Strings texts{"a", "b", "c"};
  check("id,text,embedding\n9,a,\"[7,-2,30]\"\n2,b,\"[4,5,6]\"\n5,c,\"[0,9,1]\"\n", texts);
  check("9\t{7,-2,30}\t1.5\ta\n2\t{4,5,6}\t\\N\tb\n5\t{0,9,1}\t2\tc\n", texts);
  check("a 1 2 3\t[7,-2,30]\t{\"k\": [1, 2, 3, 4]}\ta\nb\t[4,5,6]\t{\"k\": [1, 2, 3, 4]}\tb\nc 1 2\t[0,9,1]\t{}\tc\n",
        texts);
  check(" id | v\n----+---\n  9 | [7,-2,30]\n  2 | [4,5,6]\n  5 | [0,9,1]\n(3 rows)\n", {});
  check(",text,v\n0,a,\"[ 7. -2.\n 30.]\"\n1,b,[4. 5. 6.]\n2,c,\"[0.e+00\n 9.e+00\n 1.e+00]\"\n", texts);
  check("0\n\"(7, -2, 30)\"\n\"[np.float32(4.0), np.float32(5.0), np.float32(6.0)]\"\n\"tensor([[0, 9, 1]])\"\n", {});
  check("[7, -2, 30]\n[4, 5, 6]\narray([0, 9, 1], dtype=int8)\n", {});

  const std::string two = "a;b\n[1,1];[7,-2,30]\n[1,1];[4,5,6]\n[1,1];[0,9,1]\n";
  check_refused(two, "column 1 holds vectors, but other columns may be the data");
  check(two, {}, with_columns({"a"}));
  check("7;-2;30;[1,1]\n4;5;6;[1,1]\n0;9;1;[1,1]\n", {}, with_columns({"last"}));
  check("7;[-2,30]\n4;[5,6]\n0;[9,1]\n", {}, with_columns({"none"}));
  check_refused("1,a,\n2,b,\"[4,5,6]\"\n", "line 1, column 3: the vector is missing");
  check_refused("[7,-2,30]\n[4,5]\n[0,9,1]\n", "line 2, column 1: \"[4,5]\" is not a vector of 3 numbers");
  check_refused("[7,nan,30]\n", "\"nan\" is not a number");
  check_refused("v\n[1. 2. 3. ... 4. 5. 6.]\n", "cut short");
  test::check_unreadable("a.jsonl", "{\"v\": [7, -2, 30]}\n", "JSON can be read only");
}

TEST_CASE("text: an edge column that may be an id or a label is marked as doubtful") {
  const auto doubt = [](const std::string& text, const ReadOptions& options = {}) {
    std::string all;
    for (const auto& [column, reason] : test::read("a.csv", text, options).doubtful)
      all += std::to_string(column) + " " + reason;
    return all;
  };
  CHECK_EQ(doubt("7,3,101\n4,5,102\n0,1,103\n"), "3 counts up like an id");
  CHECK_EQ(doubt("7,3,101\n4,5,102\n0,1,103\n", with_columns({"none"})), "");
  CHECK_EQ(doubt("1,0\n3,0\n4,0\n8,0\n9,0\n12,0\n13,0\n20,0\n"), "1 counts up like an id");
  CHECK_EQ(doubt("0.1,0.3,1\n0.4,0.5,0\n0.2,0.1,1\n"), "3 has whole numbers among fractions");
  CHECK_EQ(doubt("0,0.3,0.1\n0,0.5,0.2\n0,0.1,0.3\n"), "");
  CHECK_EQ(doubt("p0,p1,p2,digit\n7,-2,30,1\n"), "4 is named unlike the others");
}

TEST_CASE("text: a bad row is refused by its place, the first row included") {
  check_refused("7,-2,30\n\n4,5\n0,9,1\n", "line 3: \"4,5\" has 2 columns, but other rows have 3");
  check_refused("7,-2\n4,5,6\n0,9,1\n", "line 1: \"7,-2\" has 2 columns");
  check_refused("7,-2,30\n4,5,6\n0,9", "truncated");
  check_refused("7,-2,30\n4,5,6\nTwo rows\n", "line 3");
  check_refused("7,x2,30\n4,5,6\n0,9,1\n", "line 1, column 2: \"x2\" is not a number");
  check_refused("1,,2\n4,5,6\n0,9,1\n", "line 1, column 2: the value is missing");
  check_refused("7,,30\n4,,6\n", "line 1, column 2: the value is missing");
  check_refused("NaN,NaN,NaN\n4,5,6\n", "line 1, column 1: \"NaN\" is not a number");
  check_refused("7,NA\n4,NA\n", "line 1, column 2");
  check_refused("7,0x10,3\n4,5,6\n0,9,1\n", "\"0x10\" is not a number");
  check_refused("a,[7e0,-2,3,30e0]\nb,[4e0,5,3,6e0]\n", "\"[7e0\" is not a number. A vector in brackets");
  check_refused("cat\t7,-2,30,1\ndog\t4,5,6,1\n", "line 1, column 1");
  check_refused("\"a\r\nb\",7,2\r\nc,x,5\r\nd,1,1", "line 3, column 2");
  check_refused("a,7,2\nb,4,5\nTotal,11,7\n", "line 3: \"Total\" looks like a row of totals");
  check_refused("7,-2,30\n4,1e39,6\n", "line 2, column 2: the value 1e+39 is out of a float's range");
  check_refused("1,234;5\n7;8\n", "\"1,234\" may have a decimal comma or a thousands separator");
  check_refused("1,25;5\n7.5;8\n", "\"7.5\" on line 2 has a point");
}

TEST_CASE("text: a file with no vectors is refused") {
  check_refused("", "is empty");
  check_refused("\xEF\xBB\xBF\n\n", "no rows of numbers");
  check_refused("x,y,z\n", "no rows of numbers");
  check_refused(std::string("1,2\n3\0", 6), "is not text: it has a zero byte");
}
