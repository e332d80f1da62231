// How messages spell numbers, shapes and users' values, in the words of the calling language.
#ifndef MXM_WORDS_H_
#define MXM_WORDS_H_

#include <string>
#include <vector>

#include "mxm_value.h"

namespace mxm {

void speak_r();
bool speaks_r();

std::string show(double number, int digits = 15);
// Short, on one line and valid UTF-8, however large or odd the value is.
std::string show(const Value& value);
std::string show_shape(const int64_t* dims, int ndim);
// The same bytes, with any that are not UTF-8 or not printable written as \xNN.
std::string printable(const std::string& bytes);
std::string join(const std::vector<std::string>& parts, const char* between = ", ");

}  // namespace mxm

#endif  // MXM_WORDS_H_
