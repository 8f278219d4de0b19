import com.sun.source.util.JavacTask;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.*;
import java.util.*;
import java.util.jar.*;
import javax.lang.model.element.*;
import javax.tools.*;

/**
 * Build SOURCE JAR compiles one source file into a jar that runs it. As with "java SOURCE", and
 * unlike with javac, the file need not be named after its public class.
 */
class Build extends ForwardingJavaFileManager<JavaFileManager> {
    final Map<String, ByteArrayOutputStream> classes = new LinkedHashMap<>();

    Build(JavaFileManager files) {
        super(files);
    }

    @Override
    public JavaFileObject getJavaFileForOutput(
            Location place, String name, JavaFileObject.Kind kind, FileObject source) {
        String path = name.replace('.', '/') + kind.extension;
        return new SimpleJavaFileObject(Paths.get(path).toUri(), kind) {
            @Override
            public OutputStream openOutputStream() {
                return classes.computeIfAbsent(path, key -> new ByteArrayOutputStream());
            }
        };
    }

    static JavaFileObject open(Path path) throws IOException {
        String text = new String(Files.readAllBytes(path), "UTF-8");
        return new SimpleJavaFileObject(path.toUri(), JavaFileObject.Kind.SOURCE) {
            @Override
            public String getName() {
                return path.toString();
            }

            @Override
            public CharSequence getCharContent(boolean ignoresErrors) {
                return text;
            }

            @Override
            public boolean isNameCompatible(String name, Kind kind) {
                return !name.endsWith("-info");
            }
        };
    }

    static final String MAIN = "main\\((java.lang.String(\\[\\]|\\.{3}))?\\)";

    /** The first top-level class with a main method, or else the first of all, or null. */
    static String findMain(Iterable<? extends Element> types) {
        String first = null;
        for (Element type : types) {
            if (!(type instanceof TypeElement)) continue;
            String name = ((TypeElement) type).getQualifiedName().toString();
            for (Element member : type.getEnclosedElements()) {
                if (member.getKind() == ElementKind.METHOD
                        && member.toString().matches(MAIN)) return name;
            }
            if (first == null) first = name;
        }
        return first;
    }

    /** "java -jar" ignores CLASSPATH, so the manifest repeats it. */
    void write(Path jar, String main) throws IOException {
        StringJoiner classPath = new StringJoiner(" ");
        for (String entry : System.getProperty("java.class.path").split(File.pathSeparator)) {
            classPath.add(Paths.get(entry).toUri().toString());
        }
        Manifest manifest = new Manifest();
        manifest.getMainAttributes().put(Attributes.Name.MANIFEST_VERSION, "1.0");
        manifest.getMainAttributes().put(Attributes.Name.MAIN_CLASS, main);
        manifest.getMainAttributes().put(Attributes.Name.CLASS_PATH, classPath.toString());
        try (JarOutputStream out = new JarOutputStream(Files.newOutputStream(jar), manifest)) {
            for (Map.Entry<String, ByteArrayOutputStream> entry : classes.entrySet()) {
                out.putNextEntry(new JarEntry(entry.getKey()));
                entry.getValue().writeTo(out);
            }
        }
    }

    public static void main(String[] arguments) throws IOException {
        Path source = Paths.get(arguments[0]);
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        Build files = new Build(compiler.getStandardFileManager(null, null, null));
        List<String> options = List.of("-proc:none", "-Xdiags:verbose", "-Xlint:-options");
        DiagnosticCollector<JavaFileObject> messages = new DiagnosticCollector<>();
        JavacTask task =
                (JavacTask) compiler.getTask(null, files, messages, options, null, List.of(open(source)));
        String main = findMain(task.analyze());
        task.generate();
        boolean hasFailed = main == null;
        for (Diagnostic<?> message : messages.getDiagnostics()) {
            if (message.getKind() != Diagnostic.Kind.NOTE) System.err.println(message);
            hasFailed |= message.getKind() == Diagnostic.Kind.ERROR;
        }
        if (hasFailed) {
            boolean isEmpty = messages.getDiagnostics().isEmpty();
            System.err.println(isEmpty ? "error: no class is declared" : "error: compilation failed");
            System.exit(1);
        }
        files.write(Paths.get(arguments[1]), main);
    }
}
