package daemon

import (
	"context"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"
	"go.uber.org/zap"
)

// Ready tells systemd, if it started us, that start-up is over. Until ctx ends
// it then feeds the watchdog each time that alive returns nil. It does not block.
//
// alive must pass through the loop or the locks that the daemon's work needs,
// and may block on them. It must not depend on a peer: a restart mends no
// quorum, and would strike every member at once.
func Ready(ctx context.Context, log *zap.Logger, alive func(context.Context) error) {
	notify := func(state string) {
		if _, err := systemd.SdNotify(false, state); err != nil {
			log.Warn("cannot reach systemd at NOTIFY_SOCKET", zap.Error(err))
		}
	}
	notify(systemd.SdNotifyReady)
	limit, err := systemd.SdWatchdogEnabled(false)
	if err != nil {
		log.Warn("cannot feed systemd's watchdog", zap.Error(err))
	}
	if limit == 0 {
		return
	}
	go func() {
		ticker := time.NewTicker(limit / 4)
		defer ticker.Stop()
		for {
			stuck := time.AfterFunc(limit/2, func() {
				log.Error("the self-check has not returned; systemd's watchdog is about to end this process")
			})
			err := alive(ctx)
			stuck.Stop()
			switch {
			case ctx.Err() != nil:
				return
			case err != nil:
				log.Error("the self-check failed; systemd's watchdog will end this process if that lasts", zap.Error(err))
			default:
				notify(systemd.SdNotifyWatchdog)
			}
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
		}
	}()
}
