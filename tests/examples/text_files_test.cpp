// Delimited text as people save it reads as a clean file does, or is refused with its cause.
#include "examples/files.hpp"

namespace {

using example::TextOptions;
using Strings = std::vector<std::string>;

const std::string clean = "7 -2 30/4 5 6/0 9 1";

std::string rows_in(const std::string& text, const TextOptions& options = {}) {
  return test::rows_of(test::read("a.csv", text, options));
}

void check_refused(const std::string& text, const std::string& part, const TextOptions& options = {}) {
  test::check_unreadable("a.csv", text, part, options);
}

TextOptions with_columns(Strings ids, std::string label = "") {
  TextOptions options;
  options.id_columns = std::move(ids);
  options.label_column = std::move(label);
  return options;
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
  check_refused(little + "4", "truncated");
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
}

TEST_CASE("text: a first row that counts up is a header only where something shows that it is") {
  const std::string rows = "7,-2,30\n4,5,6\n0,9,1\n";
  check_refused("0,1,2\n" + rows, "line 1: counts up from 0");
  TextOptions options;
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
  const auto check = [](const std::string& text, const Strings& labels, const TextOptions& options = {}) {
    CAPTURE(text);
    const example::Vectors vectors = test::read("a.csv", text, options);
    CHECK_EQ(test::rows_of(vectors), clean);
    CHECK(vectors.labels == labels);
    CHECK(vectors.doubtful.empty());
  };
  check("7,-2,30,cat\n4,5,6,\"dog, \"\"big\"\"\"\n0,9,1,cat\n", {"cat", "dog, \"\"big\"\"", "cat"});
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

TEST_CASE("text: an edge column that may be an id or a label is marked as doubtful") {
  const auto doubt = [](const std::string& text, const TextOptions& options = {}) {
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
  check_refused("[7e0,-2,3,30e0]\n[4e0,5,3,6e0]\n", "\"[7e0\" is not a number");
  check_refused("1,\"[1e0, 2e0]\"\n5,\"[3e0, 4e0]\"\n", "line 1, column 2");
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
  check_refused(std::string("1,2\n3\0", 6), "is not text: it has a zero byte on line 2");
}
