package hepegg.driver.base;

import com.google.common.primitives.Primitives;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.calcite.util.Util;

/** Reaches members of Calcite that are private, or that only one supported version has. */
public final class Reflect {
  private Reflect() {
  }

  /** The class of this name under {@code org.apache.calcite}, if this version has it. */
  public static Optional<Class<?>> optionalClass(String name) {
    try {
      return Optional.of(Class.forName("org.apache.calcite." + name));
    } catch (ClassNotFoundException e) {
      return Optional.empty();
    }
  }

  public static Class<?> calciteClass(String name) {
    return optionalClass(name).orElseThrow(() -> missing(name));
  }

  public static Object field(Object target, String name) {
    return optionalField(target, name).orElseThrow(() -> missing(name));
  }

  /** The value of a field, unless it is null or this version lacks it. */
  public static Optional<Object> optionalField(Object target, String name) {
    for (Class<?> type = target.getClass(); type != null; type = type.getSuperclass()) {
      for (Field field : type.getDeclaredFields()) {
        if (field.getName().equals(name)) {
          field.setAccessible(true);
          return Optional.ofNullable(unchecked(() -> field.get(target)));
        }
      }
    }
    return Optional.empty();
  }

  /** The public constants of a class that are of the given type, by name. */
  public static <T> Map<String, T> constants(Class<?> holder, Class<T> type) {
    Map<String, T> constants = new LinkedHashMap<>();
    for (Field field : holder.getDeclaredFields()) {
      if (Modifier.isStatic(field.getModifiers()) && Modifier.isPublic(field.getModifiers())
          && type.isAssignableFrom(field.getType())) {
        field.setAccessible(true);
        constants.put(field.getName(), type.cast(unchecked(() -> field.get(null))));
      }
    }
    return constants;
  }

  /** The method with these parameters or, if none are given, the one that has the fewest. */
  public static Method method(Class<?> owner, String name, Class<?>... parameters) {
    Method method = Stream.of(owner.getDeclaredMethods())
        .filter(candidate -> candidate.getName().equals(name)
            && (parameters.length == 0 || Arrays.equals(candidate.getParameterTypes(), parameters)))
        .min(Comparator.comparingInt(Method::getParameterCount))
        .orElseThrow(() -> missing(owner.getSimpleName() + "." + name));
    method.setAccessible(true);
    return method;
  }

  public static Object call(Method method, Object target, Object... arguments) {
    return unchecked(() -> method.invoke(target, arguments));
  }

  /** Calls the constructor that these arguments fit. */
  public static <T> T create(Class<T> type, Object... arguments) {
    for (Constructor<?> constructor : type.getDeclaredConstructors()) {
      if (fits(constructor.getParameterTypes(), arguments)) {
        constructor.setAccessible(true);
        return type.cast(unchecked(() -> constructor.newInstance(arguments)));
      }
    }
    throw missing("constructor of " + type.getSimpleName() + " for these attributes");
  }

  private static boolean fits(Class<?>[] parameters, Object[] arguments) {
    return parameters.length == arguments.length
        && IntStream.range(0, arguments.length).allMatch(i -> arguments[i] == null
            || Primitives.wrap(parameters[i])
                .isInstance(arguments[i]));
  }

  private static BadRequest missing(String what) {
    return new BadRequest("this version of Calcite has no " + what);
  }

  private static Object unchecked(Access access) {
    try {
      return access.run();
    } catch (InvocationTargetException e) {
      throw Util.throwAsRuntime(e.getCause());
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }

  private interface Access {
    Object run() throws ReflectiveOperationException;
  }
}
