"""Writes lines to a file and reads them back."""


def main() -> None:
    with open("data", "w") as file:
        file.writelines(f"{number}\n" for number in range(50000))
    with open("data") as file:
        print("got", len(file.readlines()))


main()
