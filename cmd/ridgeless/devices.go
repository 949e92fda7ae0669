package main

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/backend/conformance"
)

func deviceCommands() []*cobra.Command {
	var check bool
	command := &cobra.Command{
		Use:   "devices",
		Short: "Show the CPU and each GPU, and what to install if one cannot be used",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return showDevices(command, check) },
	}
	command.Flags().BoolVar(&check, "check", false, "check every primitive on each device")
	return []*cobra.Command{command}
}

func showDevices(command *cobra.Command, check bool) error {
	var faulty []string
	for _, device := range backend.Devices() {
		label := device.Name
		line := func(format string, arguments ...any) {
			fmt.Fprintf(command.OutOrStdout(), "%-8s%s\n", label, fmt.Sprintf(format, arguments...))
			label = ""
		}
		if device.Err != nil {
			line("not available: %v", device.Err)
			if check && device.Name != "cuda" { // a GPU that is there but does not start
				faulty = append(faulty, device.Name)
			}
			continue
		}
		line("%s", device.Description)
		line("%s of memory to use; host threads: %d", humanize.IBytes(uint64(device.Memory)), device.Threads)
		if len(device.Libraries) > 0 {
			line("%s", strings.Join(device.Libraries, ", "))
		}
		if !check {
			continue
		}
		passed, err := checkDevice(command, device.Name, line)
		if err != nil {
			return err
		}
		if !passed {
			faulty = append(faulty, device.Name)
		}
	}
	if len(faulty) > 0 {
		return fmt.Errorf("the check failed on %s; choose another device with --backend, and report this output", strings.Join(faulty, ", "))
	}
	return nil
}

func checkDevice(command *cobra.Command, name string, line func(string, ...any)) (passed bool, err error) {
	b, err := (&backendFlags{name: name}).open(command)
	if err != nil {
		return false, err
	}
	defer b.Close()
	results, failures := conformance.Run(command.Context(), b), 0
	if err := command.Context().Err(); err != nil {
		return false, err
	}
	for _, result := range results {
		if result.Err != nil {
			failures++
			line("FAIL %s: %v", result.Name, result.Err)
		}
	}
	line("%d of %d checks passed", len(results)-failures, len(results))
	return failures == 0, nil
}
