#!/busybox sh
# shellcheck shell=dash
# The guest's initramfs: mounts the disk, puts the job on it, and hands over to what the kernel's
# command line names as $next. pivot_root would not work from here.
/busybox mkdir -p /bin /dev /root
/busybox --install -s /bin
export PATH=/bin
while read -r module; do
	insmod "/modules/$module.ko"
done </modules/order
mount -t devtmpfs dev /dev
mount -t ext4 /dev/vda /root
mount -t tmpfs -o mode=1777 tmp /root/tmp
mount -t tmpfs -o mode=755 job /root/job
cp -a /job/. /root/job
cp /job/tests.service /root/etc/systemd/system
# shellcheck disable=SC2154
exec switch_root /root "$next"
