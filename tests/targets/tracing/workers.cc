// workers ROUNDS: four threads that each index words in a map, again and again.
#include "../target.h"

#include <algorithm>
#include <map>
#include <string>
#include <thread>
#include <vector>

OWN_FRAME static size_t index_words(unsigned seed)
{
    std::map<std::string, std::vector<int>> index;
    for (int position = 0; position < 5000; position++) {
        seed = seed * 1103515245 + 12345;
        index["a word of the text, number " + std::to_string(seed / 65536 % 1000)].push_back(
            position);
    }
    std::vector<std::string> words;
    words.reserve(index.size());
    for (const auto &entry : index)
        words.push_back(entry.first);
    std::sort(words.rbegin(), words.rend());
    return words.size();
}

int main(int argc, char **argv)
{
    long rounds = number_argument(argc, argv, 1, 1);
    std::vector<std::thread> threads(4);
    for (auto &thread : threads)
        thread = std::thread([rounds] {
            for (long round = 0; round < rounds; round++)
                must(index_words(static_cast<unsigned>(round)) > 0, "words");
        });
    for (auto &thread : threads)
        thread.join();
}
