clprim_test(quant quantize_test.cpp import_test.cpp)
