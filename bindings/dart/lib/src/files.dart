part of '../lariat.dart';

final _libraryName = switch (Platform.operatingSystem) {
  'macos' || 'ios' => 'liblariat_c.dylib',
  'windows' => 'lariat_c.dll',
  _ => 'liblariat_c.so',
};

/// The folder of the library and the worker. A compiled program has no
/// packages, so it ships the two beside itself.
final Directory _nativeFolder = () {
  final given = Platform.environment['LARIAT_NATIVE'] ?? '';
  final package = Isolate.resolvePackageUriSync(Uri.parse('package:lariat/'));
  final program = File(Platform.resolvedExecutable).parent;
  final places = [
    if (given.isNotEmpty)
      Directory(given).absolute
    else ...[
      if (package != null) Directory.fromUri(package.resolve('../native/${Abi.current()}')),
      Directory('${program.path}/lariat'),
    ],
  ];
  return places.firstWhere(
    (folder) => File('${folder.path}/$_libraryName').existsSync(),
    orElse: () {
      final reason = '$_libraryName is not in ${places.map((it) => it.path).join(' or ')}';
      throw UnsupportedException._({
        'message': reason,
        'feature': 'this platform',
        'reason': reason,
      });
    },
  );
}();
