// SPDX-License-Identifier: GPL-2.0-only
// Usage: shop 1|2. Each part spins in functions that have overloads, and in one that has none.
#include <cstdlib>
#include <ctime>

static inline __attribute__((always_inline)) void spin()
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;)
		for (volatile int i = 0; i < 100000; i = i + 1)
			continue;
}

namespace shop
{
void convert(int)
{
	spin();
}
void convert(double)
{
	spin();
}
void alone(int)
{
	spin();
}

struct Cart {
	void add(long);
	void add(const char *);
	void clear(long);
};

void Cart::add(long)
{
	spin();
}
void Cart::add(const char *)
{
	spin();
}
void Cart::clear(long)
{
	spin();
}
} // namespace shop

int main(int, char **argv)
{
	if (atoi(argv[1]) == 1) {
		shop::convert(1);
		shop::convert(1.0);
		shop::alone(1);
	} else {
		shop::Cart().add(1L);
		shop::Cart().clear(1);
	}
}
