// SPDX-License-Identifier: GPL-2.0-only
/* Without ACPI the machine cannot be switched off. A reset ends the emulator just as well. */
#include <linux/init.h>
#include <linux/reboot.h>

static int __init power_init(void)
{
	return register_platform_power_off(machine_emergency_restart);
}
device_initcall(power_init);
