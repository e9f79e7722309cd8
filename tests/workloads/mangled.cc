// SPDX-License-Identifier: GPL-2.0-only
/* Spins in a function whose symbol is mangled. */
#include "spin.h"

namespace engine
{
template <typename T> struct Wheel {
	static KEEP void turn(long rounds)
	{
		spin(rounds);
	}
};
} // namespace engine

int main()
{
	spin_for(engine::Wheel<int>::turn, 300);
}
