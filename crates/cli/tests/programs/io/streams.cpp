// Writes numbers to a file and reads them back, then copies a number from the input to the output.
#include <fstream>
#include <iostream>

int main() {
    {
        std::ofstream out("data");
        for (int number = 0; number < 50000; number++) {
            out << number << '\n';
        }
    }
    std::ifstream in("data");
    int number = 0;
    while (in >> number) {
    }
    std::cin >> number;
    std::cin.get();
    std::cout << "got " << number << '\n';
    return 0;
}
